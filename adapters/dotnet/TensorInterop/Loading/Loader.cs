using System.Collections;

namespace TensorInterop;

/// <summary>
/// Batches for training, the same as Python's <c>interop.Loader</c> gives for the same records and settings.
/// Each <c>foreach</c> runs a new epoch, whether or not the one before ran to its end.
/// </summary>
public sealed class Loader : IEnumerable<Batch>
{
    private readonly RecordDataset records;
    private readonly LoaderOptions options;
    private readonly TrainingRules rules;
    private readonly int batchSize;
    private readonly int[] extras;
    private readonly Lazy<Transform[]> transforms;
    private Window? spareWindow;
    private Progress progress = new(0);

    public Loader(RecordDataset records, int batchSize, LoaderOptions? options = null)
    {
        (this.records, this.options) = (records, options ??= new());
        options.Validate();
        ArgumentOutOfRangeException.ThrowIfNegativeOrZero(batchSize);
        var widest = sizeof(float) * Math.Max(records.Columns[0].Size, records.Columns[1].Size);
        var fitting = (Array.MaxLength - Transform.Padding) / widest;
        ArgumentOutOfRangeException.ThrowIfGreaterThan(Math.Min(batchSize, records.Count), fitting, nameof(batchSize));
        this.batchSize = batchSize;
        rules = new TrainingRules(records.Columns, records.Encoding);
        string[] unasked = rules.MarksIllegalMoves ? [TrainingRules.Legal] : [];
        extras = [.. options.Columns.Union(unasked).Select(IndexOfExtra)];
        var allowed = Board.Allowed(records, options.Symmetries);
        // Their tables are as large as the board, so they wait until a record has borne out the declared one.
        transforms = new(() => Array.ConvertAll(allowed, symmetry => new Transform(records.Columns, symmetry)));
    }

    /// <summary>
    /// The current epoch, from 0. It advances when a loop reaches its end, or else when the next one starts. Setting it
    /// chooses the epoch of the next loop.
    /// </summary>
    public long Epoch
    {
        get => progress.Epoch;
        set => progress = new(value);
    }

    /// <summary>The number of batches in the loop that is running, or else in the next.</summary>
    public long BatchCount
    {
        get
        {
            var epoch = progress is { HasGivenBatch: true, IsRunning: false } ? Epoch + 1 : Epoch;
            var share = new Order(records.Count, options, epoch).Share;
            return (share + (options.DropLast ? 0 : batchSize - 1)) / batchSize;
        }
    }

    /// <summary>
    /// The batches of any epoch, with no effect on <see cref="Epoch"/>. Those that are skipped are not read.
    /// </summary>
    public IEnumerable<Batch> Batches(long epoch, long skip = 0)
    {
        ArgumentOutOfRangeException.ThrowIfNegative(skip);
        return Run(new Order(records.Count, options, epoch), checked(skip * batchSize));
    }

    public IEnumerator<Batch> GetEnumerator()
    {
        if (progress.HasGivenBatch)
        {
            Epoch++;
        }
        var own = progress;
        try
        {
            foreach (var batch in Batches(own.Epoch))
            {
                own.HasGivenBatch = own.IsRunning = true;
                yield return batch;
            }
        }
        finally
        {
            own.IsRunning = false;
        }
        if (progress == own)
        {
            Epoch++;
        }
    }

    IEnumerator IEnumerable.GetEnumerator() => GetEnumerator();

    private IEnumerable<Batch> Run(Order order, long skip)
    {
        // Loops that overlap each get a window, and those that follow each other share one.
        var window = Interlocked.Exchange(ref spareWindow, null) ?? new Window(records, rules, extras);
        var columns = Array.ConvertAll(extras, index => rules.Columns[index]);
        var left = order.Share - (options.DropLast ? order.Share % batchSize : 0) - skip;
        Batch? batch = null;
        try
        {
            foreach (var (blocks, picked) in order.Windows(skip).TakeWhile(_ => left > 0))
            {
                window.Load(blocks);
                var choices = transforms.Value;
                for (var i = 0; i < picked.Length && left > 0; i++)
                {
                    if (batch == null || batch.Count == batchSize)
                    {
                        batch = new Batch(records.Columns, columns, (int)Math.Min(batchSize, left), batch);
                    }
                    window[picked[Math.Min(i + 1, picked.Length - 1)]].Prefetch();
                    batch.Add(picked[i], window[picked[i]], choices[order.Choose(picked[i], choices.Length)]);
                    if (--left == 0 || batch.Count == batchSize)
                    {
                        yield return batch;
                    }
                }
            }
        }
        finally
        {
            window.Close();
            spareWindow = window;
        }
    }

    private int IndexOfExtra(string name)
    {
        var offered = rules.Columns.Where((x, index) => index < records.Columns.Count || x.Name == TrainingRules.Legal);
        List<string> names = [.. offered.Skip(Column.Core).Select(column => column.Name)];
        return names.Contains(name)
            ? Column.Core + names.IndexOf(name)
            : throw new ArgumentException(
                $"unknown extra column '{name}'; the records have [{string.Join(", ", names)}]");
    }

    /// <summary>What loops have done with an epoch since it was set.</summary>
    private sealed class Progress(long epoch)
    {
        public long Epoch => epoch;

        public bool HasGivenBatch { get; set; }

        public bool IsRunning { get; set; }
    }
}
