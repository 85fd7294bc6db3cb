namespace TensorInterop;

/// <summary>Stored records that can be read in any order, as a <see cref="Loader"/> needs.</summary>
public abstract class RecordDataset : IRecordSource, IStoredSource
{
    private long[] starts = [0];

    private protected RecordDataset()
    {
    }

    public IReadOnlyList<Column> Columns { get; private set; } = [];

    public RecordEncoding Encoding { get; private set; } = RecordEncoding.Raw;

    /// <summary>The number of records.</summary>
    public long Count => starts[^1];

    /// <summary>Whether stored checksums are compared when a batch is first read. They are by default.</summary>
    public bool Checksums { get; set; } = true;

    /// <summary>The most records that <see cref="ReadBatches"/> gives at once.</summary>
    private protected abstract int BatchRows { get; }

    public IEnumerable<RecordBatch> ReadBatches() => Widening.Copies(this, BatchRows);

    IEnumerable<StoredBatch> IStoredSource.ReadStored()
    {
        for (var index = 0; index < starts.Length - 1; index++)
        {
            using var stored = Open(index);
            yield return stored;
        }
    }

    internal abstract StoredBatch Open(int batch);

    /// <summary>Whether a file at this full path would become one more part of the dataset.</summary>
    internal virtual bool WouldInclude(string path) => false;

    /// <summary>The index of a stored batch's first record.</summary>
    internal long Start(int batch) => starts[batch];

    internal int BatchOf(long record)
    {
        var found = Array.BinarySearch(starts, record);
        return found < 0 ? ~found - 1 : found;
    }

    /// <param name="counts">The records in each stored batch. None is empty.</param>
    private protected void Describe(IReadOnlyList<Column> columns, RecordEncoding encoding, IEnumerable<int> counts)
    {
        long total = 0;
        (Columns, Encoding, starts) = (columns, encoding, [0, .. counts.Select(count => total += count)]);
    }
}
