using System.Runtime.Intrinsics;

namespace TensorInterop;

/// <summary>One column of a batch in its producer's memory, valid until the stream advances.</summary>
internal sealed unsafe class ArrowVector
{
    private readonly Column column;
    private readonly ArrowArray* rows, values;
    private readonly long firstRow, firstValue;
    private readonly int size;

    public ArrowVector(Column column, ArrowArray* array, long parentOffset)
    {
        this.column = column;
        size = column.Size;
        rows = values = array;
        firstRow = firstValue = parentOffset + array->Offset;
        if (column.Shape.Count > 0)
        {
            values = array->Children[0];
            firstValue = values->Offset + firstRow * size;
            if (rows->NullCount > 0 || values->NullCount > 0)
            {
                throw new InvalidDataException($"the tensor column {column.Name} has nulls");
            }
        }
    }

    public bool IsNull(int row) => rows->Buffers[0] != null && Bit(rows->Buffers[0], firstRow + row) == 0;

    /// <summary>Copies rows of a bool, uint8 or float32 column. Nulls are left as they are stored.</summary>
    public float[] Floats(int first, int count)
    {
        if (column.DType != DType.Bool)
        {
            return Cells.Widen(Bytes(first, count), column.DType);
        }
        var floats = new float[checked(count * size)];
        var bits = values->Buffers[1];
        var start = firstValue + (long)first * size;
        var i = 0;
        var lanes = Vector256.Create(1, 2, 4, 8, 16, 32, 64, 128);
        for (; start % 8 == 0 && i + 8 <= floats.Length; i += 8)
        {
            var set = Vector256.Equals(Vector256.Create((int)bits[(start + i) >> 3]) & lanes, lanes);
            (set.AsSingle() & Vector256<float>.One).CopyTo(floats, i);
        }
        for (; i < floats.Length; i++)
        {
            floats[i] = Bit(bits, start + i);
        }
        return floats;
    }

    public ExtraColumn Extra(int first, int count) =>
        new(column, [.. Enumerable.Range(first, count).Select(row => IsNull(row) ? null : Value(row))]);

    private byte[] Value(int row)
    {
        if (column.IsText)
        {
            var offsets = (int*)values->Buffers[1] + firstValue + row;
            return new ReadOnlySpan<byte>(values->Buffers[2] + offsets[0], offsets[1] - offsets[0]).ToArray();
        }
        return (column.DType == DType.Bool ? Cells.Narrow(Floats(row, 1), column, row) : Bytes(row, 1)).ToArray();
    }

    private ReadOnlySpan<byte> Bytes(int first, int count)
    {
        var width = Column.Width(column.DType);
        return new(values->Buffers[1] + (firstValue + (long)first * size) * width, checked(count * size * width));
    }

    private static int Bit(byte* bits, long index) => (bits[index >> 3] >> (int)(index & 7)) & 1;
}
