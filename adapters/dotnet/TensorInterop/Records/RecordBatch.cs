namespace TensorInterop;

/// <summary>
/// Consecutive records with their stored values, as flat, row-major floats that the caller owns. The values to
/// train on come from a <see cref="Loader"/>.
/// </summary>
/// <param name="Outcome">0 where it is null.</param>
/// <param name="OutcomeMask">0 where the outcome is null, and otherwise 1.</param>
public sealed record RecordBatch(
    float[] Planes, float[] Policy, float[] Outcome, float[] OutcomeMask, IReadOnlyList<ExtraColumn> Extras)
{
    /// <summary>The number of records.</summary>
    public int Count => Outcome.Length;
}

/// <summary>One batch of a column other than planes, policy and outcome.</summary>
/// <param name="Rows">
/// Each record's value, or null. Numbers are little-endian, booleans are bits with the lowest first,
/// and strings are UTF-8.
/// </param>
public sealed record ExtraColumn(Column Column, IReadOnlyList<byte[]?> Rows)
{
    /// <summary>A copy of numbers or booleans as <c>[n, ...]</c>, with zero for null.</summary>
    public TensorData ToTensor()
    {
        var tensor = new TensorData(Column.DType, [Rows.Count, .. Column.Shape]);
        var width = Column.Size * Column.DType.Width();
        for (var row = 0; row < Rows.Count; row++)
        {
            if (Column.DType == DType.Bool && Rows[row] is { } bits)
            {
                Bits.Unpack(bits, tensor.Bytes.Slice(row * width, width));
            }
            else
            {
                Rows[row].AsSpan().CopyTo(tensor.Bytes.Slice(row * width, width));
            }
        }
        return tensor;
    }
}

/// <summary>A dataset that can be read in order.</summary>
public interface IRecordSource
{
    /// <summary>Planes, policy and outcome, then any extra columns.</summary>
    IReadOnlyList<Column> Columns { get; }

    IEnumerable<RecordBatch> ReadBatches();
}
