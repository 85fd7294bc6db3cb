using System.Text.Json;
using System.Text.Json.Serialization;

namespace TensorInterop;

/// <summary>
/// What the numbers of a dataset mean, as in <c>schemas/records.md</c>. Null states nothing, but a built-in name such
/// as <c>leela</c> brings its own facts.
/// </summary>
/// <param name="Planes">The name of each plane.</param>
/// <param name="FirstRow">Where row 0 lies: <c>top</c>, <c>bottom</c> or <c>mover</c>.</param>
/// <param name="Outcome">Whose view it takes: <c>mover</c> or <c>black</c>.</param>
/// <param name="Symmetries">
/// Those that hold: <c>dihedral</c>, <c>mirror</c>, <c>half-turn</c>, <c>tables</c> or <c>none</c>.
/// </param>
public sealed record RecordEncoding(
    string Name,
    IReadOnlyList<string>? Planes = null,
    string? FirstRow = null,
    string? Outcome = null,
    string? Symmetries = null,
    string? Variant = null)
{
    private static readonly string[] FirstRows = ["top", "bottom", "mover"], Outcomes = ["mover", "black"];

    private readonly IReadOnlyList<SymmetryTable>? tables;
    private readonly IReadOnlyDictionary<string, string>? roles;

    public static RecordEncoding Raw { get; } = new("raw");

    /// <summary>The symmetries beside the identity, if <see cref="Symmetries"/> is <c>tables</c>.</summary>
    [JsonIgnore(Condition = JsonIgnoreCondition.WhenWritingNull)]
    public IReadOnlyList<SymmetryTable>? Tables
    {
        get => tables;
        init => tables = value is { Count: > 0 } ? value : null;
    }

    /// <summary>
    /// How extra columns turn: as a <c>board</c>, <c>policy</c>, <c>move</c> or <c>point</c>, or if <c>fixed</c> not.
    /// </summary>
    [JsonIgnore(Condition = JsonIgnoreCondition.WhenWritingNull)]
    public IReadOnlyDictionary<string, string>? Columns
    {
        get => roles;
        init => roles = value is { Count: > 0 }
            ? new SortedList<string, string>(value.ToDictionary(), StringComparer.Ordinal)
            : null;
    }

    /// <summary>That of the format: readers of the first would train without the newer symmetries and roles.</summary>
    internal int Version => Symmetries is "mirror" or "half-turn" or "tables" || Columns != null ? 2 : 1;

    /// <summary>The name, with any variant.</summary>
    internal string Title => string.IsNullOrEmpty(Variant) ? Name : $"{Name} ({Variant})";

    private bool IsAllStrings => Name != null && Planes?.Any(plane => plane == null) != true;

    /// <summary>The JSON that a file stores.</summary>
    public override string ToString() => JsonSerializer.Serialize(this, Files.Json);

    public bool Equals(RecordEncoding? other) => ToString() == other?.ToString();

    public override int GetHashCode() => ToString().GetHashCode();

    /// <summary>The metadata of an Arrow schema of records.</summary>
    internal Dictionary<string, string> Metadata() =>
        new() { ["interop.kind"] = "records", ["interop.version"] = $"{Version}", ["interop.encoding"] = ToString() };

    /// <summary>What a stored encoding means. Files that no writer would now make still open.</summary>
    internal RecordEncoding AsRead(IReadOnlyList<Column> columns) => IsAllStrings
        ? Completed(columns, this with
        {
            FirstRow = Respelled(FirstRow, FirstRows),
            Outcome = Respelled(Outcome, Outcomes),
            Symmetries = Respelled(Symmetries, ["dihedral", "none"]),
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
        var cannotTurn = usual.Symmetries == "dihedral" && !new Board(columns).IsLikeGo;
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
            ?? Choice("symmetries", Symmetries, Board.Kinds)
            ?? Count(Planes)
            ?? Count(string.IsNullOrEmpty(Variant) ? builtIn.GetValueOrDefault(Name)?.Planes : null)
            ?? (IsAllStrings ? null : $"the {Name} encoding's planes have a null for a name")
            ?? new Board(columns).Fault(this, Symmetries)
            ?? ColumnRoles.Fault(Columns, columns);
    }
}

/// <summary>Lists of sources: <c>out[p][i] = in[Planes[p]][Points[i]]</c>, and <c>out[a] = in[Moves[a]]</c>.</summary>
/// <param name="Planes">Null if they keep their order.</param>
public sealed record SymmetryTable(
    IReadOnlyList<int> Points,
    IReadOnlyList<int> Moves,
    [property: JsonIgnore(Condition = JsonIgnoreCondition.WhenWritingNull)] IReadOnlyList<int>? Planes = null);
