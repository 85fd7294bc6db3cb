using System.Text.RegularExpressions;

namespace TensorInterop;

/// <summary>The type of a column's values.</summary>
public enum DType
{
    Bool, Int8, Int16, Int32, Int64, UInt8, UInt16, UInt32, UInt64, Float16, Float32, Float64, String, Binary,
}

/// <summary>One column of a dataset.</summary>
/// <param name="Shape">That of one record's value; empty for a scalar.</param>
public sealed record Column(string Name, DType DType, IReadOnlyList<int> Shape)
{
    /// <summary>Every dataset starts with this many columns: planes, policy and outcome.</summary>
    internal const int Core = 3;

    /// <summary>The number of values per record.</summary>
    public int Size => Shape.Aggregate(1, (size, n) => checked(size * n));

    internal bool IsText => DType is DType.String or DType.Binary;

    /// <summary>The bytes of one value, for types whose values take whole bytes.</summary>
    internal static int Width(DType dtype) => dtype switch
    {
        DType.Int64 or DType.UInt64 or DType.Float64 => 8,
        DType.Int32 or DType.UInt32 or DType.Float32 => 4,
        DType.Int16 or DType.UInt16 or DType.Float16 => 2,
        _ => 1,
    };

    /// <summary>Such as <c>bool[18,19,19] planes</c>.</summary>
    public override string ToString() => $"{DType.ToString().ToLowerInvariant()}[{string.Join(',', Shape)}] {Name}";

    public bool Equals(Column? other) => ToString() == other?.ToString();

    public override int GetHashCode() => ToString().GetHashCode();

    internal static void RequireCanonical(IEnumerable<Column> columns)
    {
        const string Pattern = @"^(bool|uint8|float32)\[\d+,\d+,\d+] planes, float32\[\d+] policy, float32\[] outcome$";
        var found = string.Join(", ", columns.Take(Core));
        if (!Regex.IsMatch(found, Pattern))
        {
            throw new InvalidDataException($"expected planes, policy and outcome, found {found}");
        }
    }
}
