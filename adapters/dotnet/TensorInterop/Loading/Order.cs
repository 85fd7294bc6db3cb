namespace TensorInterop;

/// <summary>Which records an epoch holds, in what order and under which symmetry: <c>schemas/order.md</c>.</summary>
internal sealed class Order
{
    public const int Block = 4096;

    private readonly long records;
    private readonly LoaderOptions options;
    private readonly ulong sampleKey, shuffleKey, symmetryKey;
    private readonly (long[] Blocks, long Kept)[] windows;

    public Order(long records, LoaderOptions options, long epoch)
    {
        ArgumentOutOfRangeException.ThrowIfNegative(epoch);
        (this.records, this.options) = (records, options);
        var key = Draw((ulong)options.Seed, epoch);
        (sampleKey, shuffleKey, symmetryKey) = (Draw(key, 1), Draw(key, 2), Draw(key, 3));
        long[] blocks = [.. Enumerable.Range(0, checked((int)BlocksFor(records))).Select(block => (long)block)];
        // Unshuffled, the windows do not show in the order, so the smallest will do.
        var perWindow = options.Shuffle ? Math.Max(1, BlocksFor(Math.Min(records, options.Window ?? records))) : 1;
        windows =
            [.. Shuffled(blocks, Draw(key, 0)).Chunk((int)perWindow).Select(x => (x.Order().ToArray(), x.Sum(Kept)))];
        Share = windows.Sum(window => window.Kept) / options.WorldSize;
    }

    /// <summary>The number of records that each rank gets.</summary>
    public long Share { get; }

    /// <summary>This rank's share after its first <paramref name="skip"/> records, window by window.</summary>
    public IEnumerable<(long[] Blocks, long[] Records)> Windows(long skip = 0)
    {
        var (start, stop) = (options.Rank * Share + skip, (options.Rank + 1L) * Share);
        foreach (var (blocks, kept) in windows)
        {
            var (from, to) = (Math.Max(start, 0), Math.Min(stop, kept));
            if (from < to)
            {
                yield return (blocks, Shuffled([.. blocks.SelectMany(Sampled)], shuffleKey)[(int)from..(int)to]);
            }
            (start, stop) = (start - kept, stop - kept);
        }
    }

    /// <summary>Which of <paramref name="choices"/> allowed symmetries a record gets.</summary>
    public int Choose(long record, int choices) => (int)((Draw(symmetryKey, record) >> 32) * (ulong)choices >> 32);

    private static long BlocksFor(long records) => (records + Block - 1) / Block;

    private static ulong Draw(ulong key, long index)
    {
        var z = key + ((ulong)index + 1) * 0x9E3779B97F4A7C15;
        z = (z ^ (z >> 30)) * 0xBF58476D1CE4E5B9;
        z = (z ^ (z >> 27)) * 0x94D049BB133111EB;
        return z ^ (z >> 31);
    }

    private long[] Shuffled(long[] indices, ulong key)
    {
        if (options.Shuffle)
        {
            Array.Sort(Array.ConvertAll(indices, index => Draw(key, index)), indices);
        }
        return indices;
    }

    private long Kept(long block) =>
        options.Sample == 1 ? Math.Min(Block, records - block * Block) : Sampled(block).Count();

    private IEnumerable<long> Sampled(long block)
    {
        for (var record = block * Block; record < Math.Min(records, (block + 1) * Block); record++)
        {
            if ((Draw(sampleKey, record) >> 11) / (double)(1L << 53) < options.Sample)
            {
                yield return record;
            }
        }
    }
}
