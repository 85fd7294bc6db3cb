using System.Text.Json;

namespace TensorInterop;

/// <summary>What the columns of examples or sequences are for.</summary>
public sealed record Roles
{
    private const int MostClasses = 1 << 20;

    /// <summary>In the order in which a model takes them.</summary>
    public IReadOnlyList<string> Inputs { get; init; } = [];

    public IReadOnlyList<string> Targets { get; init; } = [];

    /// <summary>For a column that has a mask, the name of that.</summary>
    public IReadOnlyDictionary<string, string> Masks { get; init; } = new Dictionary<string, string>();

    /// <summary>For a column of classes, the name of each number from 0.</summary>
    public IReadOnlyDictionary<string, IReadOnlyList<string>> Classes { get; init; } =
        new Dictionary<string, IReadOnlyList<string>>();

    internal IEnumerable<string> Names => Inputs.Concat(Targets).Concat(Masks.Values);

    /// <summary>The JSON that a file stores.</summary>
    public override string ToString() =>
        JsonSerializer.Serialize(this with { Masks = Sorted(Masks), Classes = Sorted(Classes) }, Files.Json);

    public bool Equals(Roles? other) => ToString() == other?.ToString();

    public override int GetHashCode() => ToString().GetHashCode();

    /// <summary>The names that are wanted, or all that are offered if that is null.</summary>
    internal static string[] Pick(string what, IEnumerable<string>? wanted, IEnumerable<string> offered) =>
        wanted?.Except(offered).FirstOrDefault() is { } unknown
            ? throw new ArgumentException($"unknown {what} '{unknown}'; choose from [{string.Join(", ", offered)}]")
            : [.. (wanted ?? offered).Distinct()];

    internal Roles Only(IEnumerable<string>? inputs, IEnumerable<string>? targets)
    {
        var only = this with { Inputs = Pick("input", inputs, Inputs), Targets = Pick("target", targets, Targets) };
        return only with { Masks = Masks.IntersectBy(only.Inputs.Concat(only.Targets), x => x.Key).ToDictionary() };
    }

    internal void RequireFit(IReadOnlyList<Column> columns)
    {
        if ((Column.FaultInAny(columns) ?? Fault(columns.ToDictionary(column => column.Name))) is { } fault)
        {
            throw new InvalidDataException($"{fault}; write the examples again");
        }
    }

    private static SortedList<string, T> Sorted<T>(IReadOnlyDictionary<string, T> items) =>
        new(items.ToDictionary(), StringComparer.Ordinal);

    private string? Fault(Dictionary<string, Column> columns)
    {
        if (this is not { Inputs.Count: > 0, Targets: not null, Masks: not null, Classes: not null })
        {
            return "expected roles with at least one input, and no null";
        }
        var seen = new HashSet<string>();
        foreach (var name in Names)
        {
            if (name == null || !seen.Add(name) || columns.GetValueOrDefault(name)?.DType.IsText() != false)
            {
                return $"expected each role to have a column of numbers to itself, found '{name}'";
            }
        }
        foreach (var (target, mask) in Masks)
        {
            if (!Targets.Contains(target)
                || !(columns[mask].IsScalar || columns[mask].Shape.SequenceEqual(columns[target].Shape)))
            {
                return $"expected a mask of one number or of its target's shape, found {columns[mask]} for {target}";
            }
        }
        seen.ExceptWith(Masks.Values);
        return Classes.FirstOrDefault(x => !seen.Contains(x.Key) || x.Value is not { Count: > 0 and <= MostClasses }
                || !columns[x.Key].IsScalar || !columns[x.Key].DType.IsInteger()).Key is { } unfit
            ? $"expected 1 to {MostClasses} classes, of an input or a target that is one integer, found '{unfit}'"
            : null;
    }
}
