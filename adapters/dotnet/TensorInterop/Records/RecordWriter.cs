namespace TensorInterop;

/// <summary>
/// Writes records beside their destination. <see cref="Complete"/> puts them in place, and disposing of the
/// writer without it discards them. A record that is refused leaves the writer as it was, and a failure
/// to write discards the files at once. For data that cannot be made again, use a <see cref="BufferWriter"/>.
/// </summary>
public abstract class RecordWriter : IDisposable
{
    private readonly List<byte[]?[]> pending = [];
    private readonly int batchSize;
    private readonly byte[] scratch;
    private bool closed;

    private protected RecordWriter(IReadOnlyList<Column> columns, RecordEncoding? encoding, int batchSize)
    {
        (Columns, this.batchSize) = ([.. columns], batchSize);
        if (Column.Fault(Columns) is { } fault)
        {
            throw new ArgumentException(fault, nameof(columns));
        }
        Encoding = (encoding ?? RecordEncoding.Raw).AsWritten(Columns);
        ArgumentOutOfRangeException.ThrowIfNegativeOrZero(batchSize);
        var widest = Columns.Max(column => column.Size * Math.Max(sizeof(float), column.DType.Width()));
        ArgumentOutOfRangeException.ThrowIfGreaterThan(batchSize, Array.MaxLength / widest);
        scratch = Cells.Scratch(Columns);
    }

    public IReadOnlyList<Column> Columns { get; }

    public RecordEncoding Encoding { get; }

    /// <summary>The number of records so far.</summary>
    public long Count { get; private set; }

    /// <summary>The columns in the files, which start with <see cref="Columns"/>.</summary>
    private protected virtual IReadOnlyList<Column> StoredColumns => Columns;

    /// <summary>The full path of the Arrow file that will be among the output, if any.</summary>
    private protected abstract string? ArrowPath { get; }

    /// <summary>Adds one record, whose values are copied.</summary>
    /// <param name="outcome">Null or NaN if it is unknown.</param>
    /// <param name="extras">
    /// A value of exactly its column's type for each further column: a number, a boolean, a string, an
    /// array (flat, or of the column's shape), or null for an unknown scalar.
    /// </param>
    /// <exception cref="InexactValueException">The planes do not fit their type.</exception>
    public void Write(ReadOnlySpan<float> planes, ReadOnlySpan<float> policy, float? outcome, params object?[] extras)
    {
        // C# passes a lone null as the array itself.
        extras ??= [null];
        Require(Columns[0].Size, planes.Length, "values of planes");
        Require(Columns[1].Size, policy.Length, "values of policy");
        Require(Columns.Count - Column.Core, extras.Length, "extra values");
        Add([
            Cells.Narrow(planes, Columns[0], Count, scratch).ToArray(),
            Cells.Narrow(policy, Columns[1], Count, scratch).ToArray(),
            outcome is { } known ? BitConverter.GetBytes(known) : null,
            .. Columns.Skip(Column.Core).Zip(extras, (column, value) => Cells.Encode(column, value, Count)),
        ]);
    }

    /// <summary>Adds all the records of a source with the same columns and, if it states one, encoding.</summary>
    public void Write(IRecordSource source)
    {
        RequireCopyable(source);
        foreach (var batch in source.ReadBatches())
        {
            for (var row = 0; row < batch.Count; row++)
            {
                Add([.. Columns.Select((column, index) =>
                    Cells.TryNarrow(batch, row, index, column, Count, scratch, out var x) ? x.ToArray() : null)]);
            }
        }
    }

    /// <summary>Finishes the files and moves them to their destination.</summary>
    public void Complete()
    {
        ObjectDisposedException.ThrowIf(closed, this);
        Flush();
        using (this)
        {
            Finish();
        }
    }

    public void Dispose()
    {
        closed = true;
        Release();
        GC.SuppressFinalize(this);
    }

    /// <summary>A record's values in <see cref="StoredColumns"/>. It may refuse the record.</summary>
    private protected virtual byte[]?[] ToStored(byte[]?[] record) => record;

    /// <summary>Stores a batch, given as all of its columns.</summary>
    private protected abstract void Store(ExtraColumn[] batch);

    private protected abstract void Finish();

    /// <summary>Closes the files, and removes any that are not in place. It may be called twice.</summary>
    private protected abstract void Release();

    private void RequireCopyable(IRecordSource source)
    {
        if (!source.Columns.SequenceEqual(Columns))
        {
            throw new ArgumentException(
                $"expected {string.Join(", ", Columns)}, found {string.Join(", ", source.Columns)}");
        }
        if (source is IStoredSource { Encoding: { Name: not ("raw" or "") } theirs }
            && !theirs.Title.Equals(Encoding.Title, StringComparison.OrdinalIgnoreCase))
        {
            throw new ArgumentException(
                $"expected records in the {Encoding.Title} encoding, found {theirs.Title}; "
                + "make the writer with the source's Encoding");
        }
        if (source is RecordDataset dataset && ArrowPath is { } path && dataset.WouldInclude(path))
        {
            throw new ArgumentException(
                $"{path} would lie among the shards that it is made from, and be read as one; write it elsewhere");
        }
    }

    private void Add(byte[]?[] record)
    {
        ObjectDisposedException.ThrowIf(closed, this);
        foreach (var (column, value) in Columns.Zip(record))
        {
            if (!column.DType.IsText() && (value != null || !column.IsScalar))
            {
                Require(column.Bytes, value?.Length ?? 0, $"bytes of {column.Name}");
            }
        }
        if (record[2] is { } outcome && float.IsNaN(BitConverter.ToSingle(outcome)))
        {
            record[2] = null;
        }
        pending.Add(ToStored(record));
        Count++;
        if (pending.Count == batchSize)
        {
            Flush();
        }
    }

    private void Flush()
    {
        if (pending.Count == 0)
        {
            return;
        }
        try
        {
            Store([.. StoredColumns.Select((column, at) => new ExtraColumn(column, pending.ConvertAll(x => x[at])))]);
            pending.Clear();
        }
        catch
        {
            // The files hold part of a batch.
            Dispose();
            throw;
        }
    }

    private void Require(int expected, int found, string what)
    {
        if (expected != found)
        {
            throw new ArgumentException($"record {Count}: expected {expected} {what}, found {found}");
        }
    }
}
