namespace TensorInterop;

/// <summary>Stored records, examples or sequences that can be read in any order, as a loader needs.</summary>
public abstract class TableDataset
{
    private long[] starts = [0];

    private protected TableDataset()
    {
    }

    /// <summary>Those of records start with planes, policy and outcome. A timed stream has one step's shape.</summary>
    public IReadOnlyList<Column> Columns { get; private set; } = [];

    /// <summary>The number of rows.</summary>
    public long Count => starts[^1];

    /// <summary>Whether stored checksums are compared when a batch is first read. They are by default.</summary>
    public bool Checksums { get; set; } = true;

    internal abstract StoredBatch Open(int batch);

    /// <summary>Each is valid until the next is asked for.</summary>
    internal IEnumerable<StoredBatch> InOrder()
    {
        for (var index = 0; index < starts.Length - 1; index++)
        {
            using var stored = Open(index);
            yield return stored;
        }
    }

    /// <summary>The index of a stored batch's first row.</summary>
    internal long Start(int batch) => starts[batch];

    internal int BatchOf(long row)
    {
        var found = Array.BinarySearch(starts, row);
        return found < 0 ? ~found - 1 : found;
    }

    /// <param name="counts">The rows in each stored batch. None is empty.</param>
    private protected void Describe(IReadOnlyList<Column> columns, IEnumerable<int> counts)
    {
        long total = 0;
        (Columns, starts) = (columns, [0, .. counts.Select(count => total += count)]);
    }
}
