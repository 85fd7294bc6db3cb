using System.Collections;
using System.Globalization;

namespace TensorInterop;

/// <summary>
/// Batches for training, the same as Python's <c>interop.Loader</c> gives for the same data and settings.
/// Each <c>foreach</c> runs a new epoch, whether or not the one before ran to its end.
/// </summary>
public abstract class Loader<TBatch> : IEnumerable<TBatch>
{
    private readonly int batchSize;
    private Progress progress = new(new(0));

    private protected Loader(int batchSize, LoaderOptions? options)
    {
        (this.batchSize, Options) = (batchSize, options ?? new());
        Options.Validate();
        ArgumentOutOfRangeException.ThrowIfNegativeOrZero(batchSize);
    }

    /// <summary>
    /// The current epoch, from 0. It advances when a loop reaches its end, or else when the next one starts. Setting it
    /// chooses the epoch of the next loop.
    /// </summary>
    public long Epoch
    {
        get => progress.State.Epoch;
        set => progress = new(new(value));
    }

    /// <summary>Where the loader is, to save with a checkpoint. Setting it makes the next loop go on there.</summary>
    public LoaderState State
    {
        get => progress.State with { Settings = Settings };
        set => progress = value.Settings == null || value.Settings == Settings
            ? new(value)
            : throw new ArgumentException(
                $"the state is that of a loader with {value.Settings}, but this one has {Settings}; "
                + "use those settings, or set only Epoch");
    }

    /// <summary>The number of batches in the epoch of the loop that is running, or else of the next.</summary>
    public long BatchCount
    {
        get
        {
            var next = progress is { HasGivenBatch: true, Running: null } ? new(Epoch + 1) : progress.State;
            var share = OrderOf(progress.Running ?? SupplyOf(next.View), next.Epoch).Share;
            return (share + (Options.DropLast ? 0 : batchSize - 1)) / batchSize;
        }
    }

    private protected LoaderOptions Options { get; }

    private string Settings => string.Create(
        CultureInfo.InvariantCulture,
        $"batch size {batchSize}, seed {Options.Seed}, shuffle {Options.Shuffle}, window {Options.Window}, "
        + $"sample {Options.Sample}, {Options.WorldSize} ranks, bucket {Options.Bucket}, drop last {Options.DropLast}, "
        + $"{Options.Follow ?? SupplyOf(null).Count} rows");

    /// <summary>
    /// The batches of any epoch, with no effect on <see cref="Epoch"/>. Those that are skipped are not read.
    /// </summary>
    public IEnumerable<TBatch> Batches(long epoch, long skip = 0)
    {
        ArgumentOutOfRangeException.ThrowIfNegative(skip);
        var supply = SupplyOf(null);
        return Run(supply, OrderOf(supply, epoch), checked(skip * batchSize));
    }

    public IEnumerator<TBatch> GetEnumerator()
    {
        if (progress.HasGivenBatch)
        {
            Epoch++;
        }
        var own = progress;
        ArgumentOutOfRangeException.ThrowIfNegative(own.State.Batch);
        var supply = SupplyOf(own.State.View);
        try
        {
            foreach (var batch in Run(supply, OrderOf(supply, Epoch), checked(own.State.Batch * batchSize)))
            {
                (own.HasGivenBatch, own.Running) = (true, supply);
                own.State = new(own.State.Epoch, own.State.Batch + 1, supply.View);
                yield return batch;
            }
        }
        finally
        {
            own.Running = null;
        }
        if (progress == own)
        {
            Epoch++;
        }
    }

    IEnumerator IEnumerable.GetEnumerator() => GetEnumerator();

    /// <param name="view">That of an epoch to resume, or null for a new one.</param>
    private protected abstract Supply<TBatch> SupplyOf(BufferView? view);

    /// <param name="bytes">What a row takes in the batch's largest tensor.</param>
    private protected void RequireFit(long rows, long bytes) => ArgumentOutOfRangeException.ThrowIfGreaterThan(
        Math.Min(batchSize, rows), (Array.MaxLength - Transform.Padding) / bytes, nameof(batchSize));

    private Order OrderOf(Supply<TBatch> supply, long epoch) => new(
        supply.Count,
        Options.Window == LoaderOptions.Auto ? Options with { Window = supply.DefaultWindow } : Options,
        epoch);

    private IEnumerable<TBatch> Run(Supply<TBatch> supply, Order order, long skip)
    {
        var (at, end) = (skip, order.Share - (Options.DropLast ? order.Share % batchSize : 0));
        var feed = supply.Borrow();
        try
        {
            foreach (var (blocks, part, position) in order.Windows(skip).TakeWhile(_ => at < end))
            {
                feed.Window.Load(blocks);
                if (feed.Length is { } length)
                {
                    order.Bucket(part, position, batchSize, length);
                }
                for (var partEnd = Math.Min(end, position + part.Length); at < partEnd;)
                {
                    var batchEnd = Math.Min(end, at - at % batchSize + batchSize);
                    if (at % batchSize == 0)
                    {
                        feed.Start((int)(batchEnd - at), reuse: Options.ReuseMemory && at > skip);
                    }
                    var count = (int)(Math.Min(batchEnd, partEnd) - at);
                    feed.Add(part.AsSpan((int)(at - position), count), order);
                    if ((at += count) == batchEnd)
                    {
                        yield return feed.Finish();
                    }
                }
            }
        }
        finally
        {
            supply.Return(feed);
        }
    }

    /// <summary>What loops have done with an epoch since it was set.</summary>
    private sealed class Progress(LoaderState state)
    {
        public LoaderState State { get; set; } = state;

        public bool HasGivenBatch { get; set; }

        public Supply<TBatch>? Running { get; set; }
    }
}

/// <summary>A loader's position. <c>JsonSerializer</c> writes and reads it.</summary>
/// <param name="Batch">How many of the epoch's batches were taken.</param>
/// <param name="View">The epoch's records, if the loader follows a replay buffer.</param>
/// <param name="Settings">Those that decide the order. A loader with others refuses the state.</param>
public sealed record LoaderState(long Epoch, long Batch = 0, BufferView? View = null, string? Settings = null);
