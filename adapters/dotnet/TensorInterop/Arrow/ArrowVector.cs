namespace TensorInterop;

/// <summary>One column of an <see cref="ArrowBatch"/>, valid for as long as that is.</summary>
internal sealed unsafe class ArrowVector : IColumnReader
{
    private readonly DType dtype;
    private readonly ArrowArray* rows, values;
    private readonly long firstRow, firstValue;
    private readonly int size, width;
    private byte[]? bits;

    /// <param name="count">The rows that will be read, from <paramref name="parentOffset"/> on.</param>
    public ArrowVector(Column column, ArrowArray* array, long parentOffset, int count)
    {
        (dtype, size, width) = (column.DType, column.Size, column.DType.Width());
        var (buffers, children) = !column.IsScalar ? (1, 1) : dtype.IsText() ? (3, 0) : (2, 0);
        ArrowLayout.Require(array, column.Name, parentOffset + count, buffers, children);
        rows = values = array;
        firstRow = firstValue = parentOffset + array->Offset;
        if (!column.IsScalar)
        {
            values = array->Children[0];
            ArrowLayout.Require(values, column.Name, (firstRow + count) * size, buffers: 2, children: 0);
            firstValue = values->Offset + firstRow * size;
            if (HasNulls(rows) || HasNulls(values))
            {
                throw new InvalidDataException($"the tensor column {column.Name} has nulls");
            }
        }
        else if (dtype.IsText()
            && ArrowLayout.Offsets(array, column.Name, parentOffset, count)[^1] > 0 && array->Buffers[2] == null)
        {
            throw ArrowLayout.Damaged(column.Name);
        }
    }

    public bool IsComplete => !HasNulls(rows);

    public static bool HasNulls(ArrowArray* array)
    {
        // A producer that has not counted says -1.
        for (var i = 0L; array->NullCount < 0 && array->Buffers[0] != null && i < array->Length; i++)
        {
            if (IsNull(array, array->Offset + i))
            {
                return true;
            }
        }
        return array->NullCount > 0;
    }

    public bool TryRead(int row, out ReadOnlySpan<byte> value)
    {
        if (IsNull(rows, firstRow + row))
        {
            value = [];
            return false;
        }
        if (dtype.IsText())
        {
            var offsets = (int*)values->Buffers[1] + firstValue + row;
            value = new(values->Buffers[2] + offsets[0], offsets[1] - offsets[0]);
        }
        else
        {
            value = dtype == DType.Bool ? Align(row, size, bits ??= new byte[Bits.BytesFor(size)]) : Numbers(row, 1);
        }
        return true;
    }

    /// <summary>A copy of the numbers of consecutive rows, with a byte for each boolean.</summary>
    public byte[] Copy(int row, int count)
    {
        Limits.Require((long)count * size * width, Array.MaxLength, "bytes in one row");
        if (dtype != DType.Bool)
        {
            return Numbers(row, count).ToArray();
        }
        var bytes = new byte[count * size];
        Bits.Unpack(Align(row, bytes.Length, new byte[Bits.BytesFor(bytes.Length)]), bytes);
        return bytes;
    }

    private static bool IsNull(ArrowArray* array, long at) =>
        array->NullCount != 0 && array->Buffers[0] != null && (array->Buffers[0][at >> 3] >> (int)(at & 7) & 1) == 0;

    private ReadOnlySpan<byte> Numbers(int row, int count) =>
        new(values->Buffers[1] + (firstValue + (long)row * size) * width, count * size * width);

    private byte[] Align(int row, int count, byte[] target)
    {
        var (start, shift) = Math.DivRem(firstValue + (long)row * size, 8);
        Bits.Align(new(values->Buffers[1] + start, Bits.BytesFor(shift + count)), (int)shift, count, target);
        return target;
    }
}
