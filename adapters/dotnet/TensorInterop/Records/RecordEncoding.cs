using System.Text.Json;

namespace TensorInterop;

/// <summary>
/// What the numbers of a dataset mean, as in <c>schemas/records.md</c>. Null states nothing, but a built-in name such
/// as <c>leela</c> brings its own facts.
/// </summary>
/// <param name="Planes">The name of each plane.</param>
/// <param name="FirstRow">Where row 0 lies: <c>top</c>, <c>bottom</c> or <c>mover</c>.</param>
/// <param name="Outcome">Whose view it takes: <c>mover</c> or <c>black</c>.</param>
/// <param name="Symmetries"><c>dihedral</c> if all eight hold, or <c>none</c>.</param>
public sealed record RecordEncoding(
    string Name,
    IReadOnlyList<string>? Planes = null,
    string? FirstRow = null,
    string? Outcome = null,
    string? Symmetries = null,
    string? Variant = null)
{
    private static readonly string[]
        FirstRows = ["top", "bottom", "mover"], Outcomes = ["mover", "black"], SymmetryKinds = ["dihedral", "none"];

    public static RecordEncoding Raw { get; } = new("raw");

    /// <summary>The name, with any variant.</summary>
    internal string Title => string.IsNullOrEmpty(Variant) ? Name : $"{Name} ({Variant})";

    private bool IsAllStrings => Name != null && Planes?.Any(plane => plane == null) != true;

    /// <summary>The JSON that a file stores.</summary>
    public override string ToString() => JsonSerializer.Serialize(this, Files.Json);

    public bool Equals(RecordEncoding? other) => ToString() == other?.ToString();

    public override int GetHashCode() => ToString().GetHashCode();

    /// <summary>What a stored encoding means. Files that no writer would now make still open.</summary>
    internal RecordEncoding AsRead(IReadOnlyList<Column> columns) => IsAllStrings
        ? Completed(columns, this with
        {
            FirstRow = Respelled(FirstRow, FirstRows),
            Outcome = Respelled(Outcome, Outcomes),
            Symmetries = Respelled(Symmetries, SymmetryKinds),
        })
        : throw new InvalidDataException($"expected an encoding with a name, all in strings, found {this}");

    /// <summary>What a writer stores.</summary>
    internal RecordEncoding AsWritten(IReadOnlyList<Column> columns) => Fault(columns) is { } fault
        ? throw new ArgumentException($"{fault}; correct the encoding, or state none with RecordEncoding.Raw")
        : Completed(columns, this);

    private static RecordEncoding Completed(IReadOnlyList<Column> columns, RecordEncoding stated)
    {
        if (!BuiltInEncodings.ByName.TryGetValue(stated.Name, out var usual))
        {
            return stated;
        }
        var hasUsualPlanes = usual.Planes?.Count == columns[0].Shape[0]
            && (string.IsNullOrEmpty(stated.Variant) || stated.Name == "lc0");
        var cannotTurn = usual.Symmetries == "dihedral" && !Board.IsSquare(columns);
        return stated with
        {
            Planes = stated.Planes ?? (hasUsualPlanes ? usual.Planes : null),
            FirstRow = stated.FirstRow ?? usual.FirstRow,
            Outcome = stated.Outcome ?? usual.Outcome,
            Symmetries = stated.Symmetries ?? (cannotTurn ? "none" : usual.Symmetries),
        };
    }

    private static string? Respelled(string? found, string[] choices) =>
        choices.FirstOrDefault(choice => choice.Equals(found?.Trim(), StringComparison.OrdinalIgnoreCase)) ?? found;

    private string? Fault(IReadOnlyList<Column> columns)
    {
        var builtIn = BuiltInEncodings.ByName;
        if (string.IsNullOrEmpty(Name) || (!builtIn.ContainsKey(Name) && builtIn.ContainsKey(Name.ToLowerInvariant())))
        {
            return $"the encoding's name is '{Name}'; expected one of {string.Join(", ", builtIn.Keys)}, "
                + "or another name of your own";
        }
        string? Choice(string key, string? found, string[] choices) => found == null || choices.Contains(found)
            ? null
            : $"the {Name} encoding's {key} is '{found}'; expected one of {string.Join(", ", choices)}";
        string? Count(IReadOnlyList<string>? planes) => planes == null || planes.Count == columns[0].Shape[0]
            ? null
            : $"the {Name} encoding has {planes.Count} planes, found {columns[0]}";

        return Choice("first_row", FirstRow, FirstRows)
            ?? Choice("outcome", Outcome, Outcomes)
            ?? Choice("symmetries", Symmetries, SymmetryKinds)
            ?? Count(Planes)
            ?? Count(string.IsNullOrEmpty(Variant) ? builtIn.GetValueOrDefault(Name)?.Planes : null)
            ?? this switch
            {
                { IsAllStrings: false } => $"the {Name} encoding's planes have a null for a name",
                { Symmetries: "dihedral" } when !Board.IsSquare(columns) =>
                    $"the {Name} encoding's symmetries are dihedral, which needs an N x N board and N*N+1 moves, "
                    + $"found {columns[0]}, {columns[1]}, for which they must be none",
                _ => null,
            };
    }
}
