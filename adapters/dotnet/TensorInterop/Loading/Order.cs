namespace TensorInterop;

/// <summary>Which records an epoch holds, in what order and under which symmetry: <c>schemas/order.md</c>.</summary>
internal sealed class Order
{
    public const int Block = 4096;

    private readonly long records;
    private readonly LoaderOptions options;
    private readonly ulong sampleKey, shuffleKey, symmetryKey, bucketKey;
    private readonly (long[] Blocks, long Kept)[] windows;

    public Order(long records, LoaderOptions options, long epoch)
    {
        ArgumentOutOfRangeException.ThrowIfNegative(epoch);
        (this.records, this.options) = (records, options);
        var key = Draw((ulong)options.Seed, epoch);
        (sampleKey, shuffleKey, symmetryKey, bucketKey) = (Draw(key, 1), Draw(key, 2), Draw(key, 3), Draw(key, 5));
        long[] blocks = [.. Enumerable.Range(0, checked((int)BlocksFor(records))).Select(block => (long)block)];
        // Unshuffled, the windows do not show in the order, so the smallest will do.
        var perWindow = options.Shuffle ? Math.Max(1, BlocksFor(Math.Min(records, options.Window ?? records))) : 1;
        windows =
            [.. Shuffled(blocks, Draw(key, 0)).Chunk((int)perWindow).Select(x => (x.Order().ToArray(), x.Sum(Kept)))];
        Share = windows.Sum(window => window.Kept) / options.WorldSize;
    }

    /// <summary>The number of records that each rank gets.</summary>
    public long Share { get; }

    /// <summary>The records of one window of 256 MiB. Ordering a record takes 32 bytes beside its own.</summary>
    public static long DefaultWindow(IEnumerable<Column> inputsAndTargets)
    {
        var bytes = inputsAndTargets.Sum(column => (long)column.Bytes) + 32;
        return ((1 << 28) + bytes - 1) / bytes;
    }

    public static ulong Draw(ulong key, long index)
    {
        var z = key + ((ulong)index + 1) * 0x9E3779B97F4A7C15;
        z = (z ^ (z >> 30)) * 0xBF58476D1CE4E5B9;
        z = (z ^ (z >> 27)) * 0x94D049BB133111EB;
        return z ^ (z >> 31);
    }

    /// <summary>
    /// Each window's part of this rank's share, and its position in that, but for those that end within
    /// <paramref name="skip"/> records.
    /// </summary>
    public IEnumerable<(long[] Blocks, long[] Records, long Position)> Windows(long skip = 0)
    {
        var start = options.Rank * Share;
        foreach (var (blocks, kept) in windows)
        {
            var (from, to) = (Math.Max(start, 0), Math.Min(start + Share, kept));
            if (Math.Max(start + skip, 0) < to)
            {
                var shuffled = Shuffled([.. blocks.SelectMany(Sampled)], shuffleKey);
                yield return (blocks, shuffled[(int)from..(int)to], from - start);
            }
            start -= kept;
        }
    }

    /// <summary>Rearranges a window's part of the share so that sequences of like length share a batch.</summary>
    public void Bucket(long[] part, long position, int batchSize, Func<long, int> length)
    {
        var end = position + part.Length;
        var from = (position + batchSize - 1) / batchSize * batchSize - position;
        var to = (end == Share && !options.DropLast ? end : end / batchSize * batchSize) - position;
        var size = (long)options.Bucket * batchSize;
        for (var at = from; options.Shuffle && size > 0 && at < to; at += size)
        {
            part[(int)at..(int)Math.Min(at + size, to)].OrderBy(length).Chunk(batchSize)
                .OrderBy(batch => (batch.Length < batchSize, Draw(bucketKey, batch[0])))
                .SelectMany(batch => batch).ToArray().CopyTo(part, at);
        }
    }

    /// <summary>Which of <paramref name="choices"/> allowed symmetries a record gets.</summary>
    public int Choose(long record, int choices) => (int)((Draw(symmetryKey, record) >> 32) * (ulong)choices >> 32);

    private static long BlocksFor(long records) => (records + Block - 1) / Block;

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
