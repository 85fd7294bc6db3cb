namespace TensorInterop;

/// <summary>What differs between the kinds in a loader: how a window is held, and how a batch is made.</summary>
internal abstract class Feed<TBatch>
{
    public abstract Window Window { get; }

    /// <summary>For sequences: the length of one in the window.</summary>
    public virtual Func<long, int>? Length => null;

    /// <summary>Starts a batch of exactly so many rows.</summary>
    /// <param name="reuse">Whether it may take over the memory of the one before.</param>
    public abstract void Start(int count, bool reuse);

    /// <summary>Adds rows of the window to the batch.</summary>
    public abstract void Add(ReadOnlySpan<long> rows, Order order);

    public abstract TBatch Finish();
}

/// <summary>The rows that an epoch is drawn from.</summary>
/// <param name="View">Which those are, if they are of a replay buffer that is followed.</param>
internal sealed record Supply<TBatch>(
    long Count, long DefaultWindow, Func<Feed<TBatch>> NewFeed, BufferView? View = null)
{
    private Feed<TBatch>? spare;

    /// <summary>Loops that overlap each get a feed, and those that follow each other share one.</summary>
    public Feed<TBatch> Borrow() => Interlocked.Exchange(ref spare, null) ?? NewFeed();

    public void Return(Feed<TBatch> feed)
    {
        feed.Window.Close();
        spare = feed;
    }
}
