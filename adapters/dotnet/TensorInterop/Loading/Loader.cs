namespace TensorInterop;

/// <summary>The loader of records, which turns each by a symmetry.</summary>
/// <example><code>foreach (var batch in new Loader(new ArrowDataset("games.arrow"), 256)) { }</code></example>
public sealed class Loader : Loader<Batch>
{
    private readonly Func<BufferView?, Supply<Batch>> supply;

    public Loader(RecordDataset records, int batchSize, LoaderOptions? options = null) : base(batchSize, options)
    {
        if (Options.Inputs != null || Options.Targets != null)
        {
            throw new ArgumentException("Inputs and Targets are no options for records; leave them out");
        }
        var widest = Math.Max(records.Columns[0].Size, records.Columns[1].Size);
        RequireFit(Options.Follow ?? records.Count, sizeof(float) * widest);
        var all = SupplyOf(records, null);
        all.Return(all.Borrow()); // Making a feed checks the options.
        supply = Options.Follow == null ? Always(all) : Following(FolderOf(records), records.Checksums);
    }

    private protected override Supply<Batch> SupplyOf(BufferView? view) => supply(view);

    private static Func<BufferView?, Supply<Batch>> Always(Supply<Batch> all) => _ => all;

    private static string FolderOf(RecordDataset records) => (records as ArrowDataset)?.Buffer?.Folder
        ?? throw new ArgumentException("only a replay buffer can be followed; leave Follow out");

    /// <summary>It keeps no dataset, which would hold on to segments that have been retired.</summary>
    private Func<BufferView?, Supply<Batch>> Following(string folder, bool checksums) => view =>
    {
        var wanted = Options.Follow!.Value;
        var contents = BufferContents.Read(folder, all => view?.Among(all) ?? BufferView.Newest(all, wanted));
        var records = new ArrowDataset(contents) { Checksums = checksums };
        var least = Options.WorldSize > 1 ? wanted : 1;
        return view != null || records.Count >= least
            ? SupplyOf(records, view ?? BufferView.Of(contents.Writes))
            : throw new InvalidOperationException(
                $"{folder}: expected at least {least} records to follow, found {records.Count}; wait for the writers");
    };

    private Supply<Batch> SupplyOf(RecordDataset records, BufferView? view) => new(
        records.Count,
        Order.DefaultWindow(records.Columns.Take(Column.Core)),
        () => new RecordFeed(records, Options),
        view);
}
