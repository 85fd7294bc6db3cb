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

    public byte[]? Copy(int column, int row) => this[column].TryRead(row, out var value) ? value.ToArray() : null;

    public uint Crc(int column, int row) => Cells.Crc(columns[column], this[column].TryRead(row, out var value), value);

    public abstract void Dispose();

    protected abstract IColumnReader Open(int column);
}

/// <summary>A batch that is given as each column's values.</summary>
internal sealed class RowsInMemory(IReadOnlyList<Column> columns, IReadOnlyList<byte[]?[]> values)
    : StoredBatch(columns, values[0].Length)
{
    public override void Dispose()
    {
    }

    protected override IColumnReader Open(int column) => new Values(values[column]);

    private sealed class Values(byte[]?[] rows) : IColumnReader
    {
        public bool TryRead(int row, out ReadOnlySpan<byte> value)
        {
            value = rows[row];
            return rows[row] != null;
        }
    }
}
