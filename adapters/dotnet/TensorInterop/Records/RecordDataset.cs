namespace TensorInterop;

/// <summary>Stored records, which a <see cref="Loader"/> takes.</summary>
public abstract class RecordDataset : TableDataset, IRecordSource, IStoredSource
{
    private protected RecordDataset()
    {
    }

    public RecordEncoding Encoding { get; private set; } = RecordEncoding.Raw;

    /// <summary>The most records that <see cref="ReadBatches"/> gives at once.</summary>
    private protected abstract int BatchRows { get; }

    public IEnumerable<RecordBatch> ReadBatches() => Widening.Copies(this, BatchRows);

    IEnumerable<StoredBatch> IStoredSource.ReadStored() => InOrder();

    /// <summary>Whether a file at this full path would become one more part of the dataset.</summary>
    internal virtual bool WouldInclude(string path) => false;

    private protected void Describe(IReadOnlyList<Column> columns, RecordEncoding encoding, IEnumerable<int> counts)
    {
        Encoding = encoding;
        Describe(columns, counts);
    }
}
