using System.Collections;

namespace TensorInterop;

/// <summary>
/// Batches for training, the same as Python's <c>interop.Loader</c> gives for the same records and settings.
/// Each <c>foreach</c> runs one epoch, and the next one runs the next.
/// </summary>
public sealed class Loader : IEnumerable<Batch>
{
    private readonly RecordDataset records;
    private readonly LoaderOptions options;
    private readonly int batchSize;
    private readonly int[] extras;
    private readonly Lazy<Transform[]> transforms;
    private Window? spareWindow;

    public Loader(RecordDataset records, int batchSize, LoaderOptions? options = null)
    {
        (this.records, this.options) = (records, options ??= new());
        options.Validate();
        ArgumentOutOfRangeException.ThrowIfNegativeOrZero(batchSize);
        var widest = sizeof(float) * Math.Max(records.Columns[0].Size, records.Columns[1].Size);
        var fitting = (Array.MaxLength - Transform.Padding) / widest;
        ArgumentOutOfRangeException.ThrowIfGreaterThan(Math.Min(batchSize, records.Count), fitting, nameof(batchSize));
        this.batchSize = batchSize;
        extras = [.. options.Columns.Distinct().Select(IndexOfExtra)];
        var allowed = Board.Allowed(records, options.Symmetries);
        // Their tables are as large as the board, so they wait until a record has borne out the declared one.
        transforms = new(() => Array.ConvertAll(allowed, symmetry => new Transform(records.Columns, symmetry)));
    }

    /// <summary>The epoch that the next loop runs, from 0. It advances when a loop reaches its end.</summary>
    public long Epoch { get; set; }

    /// <summary>The number of batches in the next loop.</summary>
    public long BatchCount =>
        (new Order(records.Count, options, Epoch).Share + (options.DropLast ? 0 : batchSize - 1)) / batchSize;

    /// <summary>The batches of any epoch. Those that are skipped, as when resuming, are not read.</summary>
    public IEnumerable<Batch> Batches(long epoch, long skip = 0)
    {
        ArgumentOutOfRangeException.ThrowIfNegative(skip);
        return Run(new Order(records.Count, options, epoch), checked(skip * batchSize));
    }

    public IEnumerator<Batch> GetEnumerator()
    {
        var epoch = Epoch;
        foreach (var batch in Batches(epoch))
        {
            yield return batch;
        }
        Epoch = epoch + 1;
    }

    IEnumerator IEnumerable.GetEnumerator() => GetEnumerator();

    private IEnumerable<Batch> Run(Order order, long skip)
    {
        // Loops that overlap each get a window, and those that follow each other share one.
        var window = Interlocked.Exchange(ref spareWindow, null) ?? new Window(records, extras);
        var columns = Array.ConvertAll(extras, index => records.Columns[index]);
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
        List<string> names = [.. records.Columns.Skip(Column.Core).Select(column => column.Name)];
        return names.Contains(name)
            ? Column.Core + names.IndexOf(name)
            : throw new ArgumentException(
                $"unknown extra column '{name}'; the records have [{string.Join(", ", names)}]");
    }
}
