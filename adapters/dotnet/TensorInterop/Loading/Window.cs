using System.Runtime.CompilerServices;
using System.Runtime.Intrinsics.X86;

namespace TensorInterop;

/// <summary>Copies what a row has of a fixed size into its place in a <see cref="Window"/>.</summary>
internal delegate void FillPlace(StoredBatch batch, int row, long index, Span<byte> place);

/// <summary>The blocks of rows being shuffled, as they are stored. Its memory is reused.</summary>
/// <param name="stride">The bytes of a row's place.</param>
/// <param name="loose">The positions of the columns whose values are held each on its own, beside the places.</param>
internal sealed class Window(TableDataset dataset, Func<int, StoredBatch> read, int stride, FillPlace fill, int[] loose)
{
    private const int PageBytes = 1 << 18;

    private readonly int pageShift = int.Log2(Math.Clamp(PageBytes / Math.Max(stride, 1), 1, Order.Block));
    private readonly List<(byte[] Places, byte[]?[] Loose)> pages = [];
    private long[] blocks = [];
    private StoredBatch? open;
    private long openStart;

    /// <summary>Where a row of the dataset is held. That is valid until the next <see cref="Load"/>.</summary>
    public long Find(long index) =>
        (long)Array.BinarySearch(blocks, index / Order.Block) * Order.Block + index % Order.Block;

    /// <summary>A row's place, and at least <see cref="Transform.Padding"/> bytes after it.</summary>
    public Span<byte> Place(long at) => pages[(int)(at >> pageShift)].Places.AsSpan(InPage(at) * stride);

    public Span<byte[]?> Loose(long at) =>
        pages[(int)(at >> pageShift)].Loose.AsSpan(InPage(at) * loose.Length, loose.Length);

    /// <summary>Rows are picked at random from a window that is far larger than the cache.</summary>
    public unsafe void Prefetch(long at)
    {
        const int Line = 64, Most = 4096;
        var place = Place(at);
        for (var i = 0; Sse.IsSupported && i < Math.Min(stride, Most); i += Line)
        {
            Sse.Prefetch0(Unsafe.AsPointer(ref place[i]));
        }
    }

    /// <param name="wanted">Ascending.</param>
    public void Load(long[] wanted)
    {
        if (wanted.AsSpan().SequenceEqual(blocks))
        {
            return;
        }
        blocks = [];
        for (var i = 0; i < wanted.Length; i++)
        {
            var first = wanted[i] * Order.Block;
            for (var row = 0; row < Math.Min(Order.Block, dataset.Count - first); row++)
            {
                Read(first + row, (long)i * Order.Block + row);
            }
        }
        blocks = wanted;
    }

    /// <summary>Lets go of the stored batch that stays open in case the next block is in it too.</summary>
    public void Close()
    {
        open?.Dispose();
        open = null;
    }

    private int InPage(long at) => (int)at & ((1 << pageShift) - 1);

    private void Read(long index, long at)
    {
        if (open == null || index < openStart || index >= openStart + open.Count)
        {
            Close();
            var batch = dataset.BatchOf(index);
            (open, openStart) = (read(batch), dataset.Start(batch));
        }
        if (at >> pageShift == pages.Count)
        {
            pages.Add((new byte[(stride << pageShift) + Transform.Padding], new byte[]?[loose.Length << pageShift]));
        }
        var row = (int)(index - openStart);
        fill(open, row, index, Place(at));
        for (var i = 0; i < loose.Length; i++)
        {
            Loose(at)[i] = open.Copy(loose[i], row);
        }
    }
}
