using System.Runtime.InteropServices;

namespace TensorInterop;

/// <summary>A column in Arrow's memory layout.</summary>
/// <param name="Items">For tensors: the values within the fixed-size list.</param>
internal sealed record ArrowBuffers(int Length, int Nulls, byte[][] Buffers, ArrowBuffers? Items = null)
{
    public static ArrowBuffers Of(ExtraColumn batch)
    {
        var (column, rows) = batch;
        var nulls = rows.Count(row => row == null);
        var validity = nulls == 0 ? [] : Pack(rows.Select(row => (byte)(row == null ? 0 : 1)).ToArray());
        if (column.DType.IsText())
        {
            var end = 0;
            int[] offsets = [0, .. rows.Select(row => end = checked(end + (row?.Length ?? 0)))];
            return new(
                rows.Count,
                nulls,
                [validity, MemoryMarshal.AsBytes(offsets.AsSpan()).ToArray(), [.. rows.SelectMany(row => row ?? [])]]);
        }
        var tensor = batch.ToTensor();
        var values = column.DType == DType.Bool ? Pack(tensor.Bytes) : (byte[])tensor.Storage;
        return column.IsScalar
            ? new(rows.Count, nulls, [validity, values])
            : new(rows.Count, 0, [[]], new(tensor.Length, 0, [[], values]));
    }

    private static byte[] Pack(ReadOnlySpan<byte> bytes)
    {
        var bits = new byte[Bits.BytesFor(bytes.Length)];
        Bits.Pack(bytes, bits);
        return bits;
    }
}
