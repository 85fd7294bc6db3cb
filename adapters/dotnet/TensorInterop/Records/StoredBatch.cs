namespace TensorInterop;

/// <summary>One column of a <see cref="StoredBatch"/>.</summary>
internal interface IColumnReader
{
    /// <summary>
    /// Gives a row's value (see <see cref="Cells"/>) unless it is null. It is valid until the next call.
    /// </summary>
    bool TryRead(int row, out ReadOnlySpan<byte> value);
}

/// <summary>Consecutive records as their file holds them. A column is read when it is first asked for.</summary>
internal abstract class StoredBatch(IReadOnlyList<Column> columns, int count) : IDisposable
{
    private readonly IColumnReader?[] readers = new IColumnReader?[columns.Count];

    public IReadOnlyList<Column> Columns => columns;

    public int Count => count;

    public IColumnReader this[int column] => readers[column] ??= Open(column);

    /// <summary>Copies all the records, in batches of at most <paramref name="size"/>.</summary>
    public IEnumerable<RecordBatch> Widen(int size)
    {
        for (long first = 0; first < count; first += size)
        {
            var rows = Enumerable.Range((int)first, (int)Math.Min(size, count - first)).ToArray();
            yield return new RecordBatch(
                Floats(0, rows),
                Floats(1, rows),
                Floats(2, rows),
                Array.ConvertAll(rows, row => this[2].TryRead(row, out _) ? 1f : 0f),
                [.. columns.Skip(Column.Core).Select((column, extra) =>
                    new ExtraColumn(column, Array.ConvertAll(rows, row => Copy(Column.Core + extra, row))))]);
        }
    }

    public byte[]? Copy(int column, int row) => this[column].TryRead(row, out var value) ? value.ToArray() : null;

    public uint Crc(int column, int row) => Cells.Crc(columns[column], this[column].TryRead(row, out var value), value);

    public abstract void Dispose();

    protected abstract IColumnReader Open(int column);

    private float[] Floats(int column, int[] rows)
    {
        var size = columns[column].Size;
        var floats = new float[checked(rows.Length * size)];
        for (var i = 0; i < rows.Length; i++)
        {
            if (this[column].TryRead(rows[i], out var value))
            {
                Cells.Widen(value, columns[column].DType, floats.AsSpan(i * size, size));
            }
        }
        return floats;
    }
}
