using System.Runtime.InteropServices;

namespace TensorInterop;

/// <summary>One batch of an export's side file. Only the columns asked for are read.</summary>
internal sealed class SideColumnReader(string path, Column[] columns, ArrowBlock block)
    : StoredBatch(columns, block.Rows)
{
    /// <summary>The file's columns, and a function that opens a batch, or gives null if there is none such.</summary>
    public static (Column[] Columns, Func<int, StoredBatch?> Open) Describe(string path)
    {
        using var file = File.OpenRead(path);
        var footer = new ArrowFooter(file);
        var blocks = footer.Blocks().ToArray();
        var columns = footer.Schema().Columns();
        return blocks.All(block => block.Buffers.Length == columns.Sum(BuffersOf))
            ? (columns, batch => batch < blocks.Length ? new SideColumnReader(path, columns, blocks[batch]) : null)
            : throw new FormatException("a batch does not have the buffers of its columns");
    }

    public override void Dispose()
    {
    }

    protected override IColumnReader Open(int index)
    {
        var (column, first) = (Columns[index], Columns.Take(index).Sum(BuffersOf));
        using var file = File.OpenRead(path);
        byte[][] buffers = [.. Enumerable.Range(first, BuffersOf(column))
            .Select(at => block.Read(file, at, size => new byte[size]).Array!)];
        return new Values(column, Count, buffers);
    }

    /// <summary>Validity and values, and between them the offsets of text or the validity within tensors.</summary>
    private static int BuffersOf(Column column) => column.IsScalar && !column.DType.IsText() ? 2 : 3;

    private sealed class Values : IColumnReader
    {
        private readonly DType dtype;
        private readonly int size, width;
        private readonly byte[] validity, values, bits;
        private readonly int[] offsets = [];

        public Values(Column column, int rows, byte[][] buffers)
        {
            (dtype, size, width) = (column.DType, column.Size, column.Bytes);
            (validity, values) = (buffers[0], buffers[^1]);
            var fits = validity.Length == 0 || 8L * validity.Length >= rows;
            if (dtype.IsText())
            {
                offsets = MemoryMarshal.Cast<byte, int>(buffers[1]).ToArray();
                fits &= offsets.Length > rows && offsets[0] >= 0 && offsets[rows] <= values.Length
                    && Enumerable.Range(0, rows).All(row => offsets[row] <= offsets[row + 1]);
            }
            else
            {
                fits &= 8L * values.Length >= (long)rows * (dtype == DType.Bool ? size : 8 * width);
            }
            if (!fits)
            {
                throw ArrowLayout.Damaged(column.Name);
            }
            if (!column.IsScalar && (HasNulls(validity, rows) || HasNulls(buffers[1], (long)rows * size)))
            {
                throw new InvalidDataException($"the tensor column {column.Name} has nulls");
            }
            bits = new byte[dtype == DType.Bool ? width : 0];
        }

        public bool TryRead(int row, out ReadOnlySpan<byte> value)
        {
            if (IsNull(validity, row))
            {
                value = [];
                return false;
            }
            if (dtype == DType.Bool)
            {
                var (start, shift) = Math.DivRem((long)row * size, 8);
                Bits.Align(values.AsSpan((int)start), (int)shift, size, bits);
                value = bits;
            }
            else
            {
                value = dtype.IsText()
                    ? values.AsSpan(offsets[row]..offsets[row + 1])
                    : values.AsSpan(row * width, width);
            }
            return true;
        }

        private static bool IsNull(byte[] validity, long at) =>
            validity.Length > 0 && (validity[at >> 3] >> (int)(at & 7) & 1) == 0;

        private static bool HasNulls(byte[] validity, long count)
        {
            for (var at = 0L; at < Math.Min(count, 8L * validity.Length); at++)
            {
                if (IsNull(validity, at))
                {
                    return true;
                }
            }
            return false;
        }
    }
}
