namespace TensorInterop;

/// <summary>One column of a dataset.</summary>
/// <param name="Shape">That of one record's value; empty for a scalar.</param>
public sealed record Column(string Name, DType DType, IReadOnlyList<int> Shape)
{
    /// <summary>Every dataset starts with this many columns: planes, policy and outcome.</summary>
    internal const int Core = 3;

    internal const string Checksum = "crc32c";

    internal static readonly Column Checksums = new(Checksum, DType.UInt32, []);

    /// <summary>The number of values per record.</summary>
    public int Size => Shape.Aggregate(1, (size, n) => checked(size * n));

    internal bool IsScalar => Shape.Count == 0;

    /// <summary>What one record's numbers take, with booleans as bits.</summary>
    internal int Bytes => DType == DType.Bool ? Bits.BytesFor(Size) : Size * DType.Width();

    internal bool IsValid =>
        Name is { Length: > 0 } && !Name.Contains('\0') && Shape is { Count: < Limits.Rank }
        && (DType.IsText() ? IsScalar : DType <= DType.Float64)
        && Shape.All(n => n > 0) && Shape.Aggregate(1.0, (size, n) => size * n) <= Limits.CellValues;

    /// <summary>The three columns that every dataset starts with.</summary>
    /// <param name="planes"><c>Bool</c> if every value is 0 or 1, and otherwise <c>UInt8</c> or <c>Float32</c>.</param>
    /// <param name="shape">Planes, height and width.</param>
    public static Column[] ForRecords(DType planes, IReadOnlyList<int> shape, int moves) =>
        [new("planes", planes, shape), new("policy", DType.Float32, [moves]), new("outcome", DType.Float32, [])];

    /// <summary>Such as <c>bool[18,19,19] planes</c>.</summary>
    public override string ToString() => $"{DType.Signature(Shape ?? [])} {Name}";

    public bool Equals(Column? other) => ToString() == other?.ToString();

    public override int GetHashCode() => ToString().GetHashCode();

    /// <summary>Why these cannot be the columns of a dataset, or null if they can.</summary>
    internal static string? Fault(IReadOnlyList<Column> columns)
    {
        if (columns is not
            [
                { Name: "planes", DType: DType.Bool or DType.UInt8 or DType.Float32, Shape.Count: 3 },
                { Name: "policy", DType: DType.Float32, Shape.Count: 1 },
                { Name: "outcome", DType: DType.Float32, Shape.Count: 0 },
                ..
            ])
        {
            return $"expected planes, policy and outcome, found {string.Join(", ", columns.Take(Core))}";
        }
        return FaultInAny(columns);
    }

    /// <summary>Why a table of any kind cannot have these, or null if it can.</summary>
    internal static string? FaultInAny(IReadOnlyList<Column> columns)
    {
        if (columns.Count > Limits.Fields)
        {
            return $"expected at most {Limits.Fields} columns, found {columns.Count}";
        }
        var names = new HashSet<string> { Checksum };
        return columns.FirstOrDefault(column => !column.IsValid || !names.Add(column.Name)) is { } bad
            ? $"records cannot hold the column {bad}: expected a name of its own, and one string "
                + $"or 1 to {Limits.CellValues} numbers or booleans in under {Limits.Rank} axes"
            : null;
    }

    internal static void RequireCanonical(IReadOnlyList<Column> columns)
    {
        if (Fault(columns) is { } fault)
        {
            throw new InvalidDataException(fault);
        }
    }
}
