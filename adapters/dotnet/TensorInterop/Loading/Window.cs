using System.Runtime.CompilerServices;
using System.Runtime.InteropServices;
using System.Runtime.Intrinsics.X86;

namespace TensorInterop;

/// <summary>The blocks of records being shuffled, with their planes as they are stored. Its memory is reused.</summary>
/// <param name="extras">The positions of the extra columns to hold, among those of the rules.</param>
internal sealed class Window(RecordDataset dataset, TrainingRules rules, int[] extras)
{
    private readonly int planeBytes = dataset.Columns[0].Bytes, moves = dataset.Columns[1].Size;
    private readonly List<Slot[]> slots = [];
    private long[] blocks = [];
    private TrainingBatch? open;
    private long openStart;

    public Slot this[long record] => slots[Array.BinarySearch(blocks, record / Order.Block)][record % Order.Block];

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
            if (i == slots.Count)
            {
                slots.Add(new Slot[Order.Block]);
            }
            var first = wanted[i] * Order.Block;
            for (var row = 0; row < Math.Min(Order.Block, dataset.Count - first); row++)
            {
                Read(first + row, slots[i][row] ??= new Slot(planeBytes, moves, extras.Length));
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

    private void Read(long record, Slot slot)
    {
        if (open == null || record < openStart || record >= openStart + open.Count)
        {
            Close();
            var batch = dataset.BatchOf(record);
            (open, openStart) = (new TrainingBatch(rules, rules.Columns, dataset.Open(batch)), dataset.Start(batch));
        }
        var row = (int)(record - openStart);
        open[0].TryRead(row, out var planes);
        planes.CopyTo(slot.Planes);
        open[1].TryRead(row, out var policy);
        MemoryMarshal.Cast<byte, float>(policy).CopyTo(slot.Policy);
        slot.HasPolicy = open.HasPolicy(row);
        slot.Outcome = open[2].TryRead(row, out var outcome) ? BitConverter.ToSingle(outcome) : null;
        for (var i = 0; i < extras.Length; i++)
        {
            slot.Extras[i] = open.Copy(extras[i], row);
        }
    }

    /// <summary>The place of one record.</summary>
    public sealed class Slot(int planeBytes, int moves, int extras)
    {
        public byte[] Planes { get; } = new byte[planeBytes + Transform.Padding];

        public float[] Policy { get; } = new float[moves];

        public bool HasPolicy { get; set; }

        public float? Outcome { get; set; }

        public byte[]?[] Extras { get; } = extras == 0 ? [] : new byte[]?[extras];

        /// <summary>Records are picked at random from a window that is far larger than the cache.</summary>
        public void Prefetch()
        {
            Prefetch(Planes);
            Prefetch(MemoryMarshal.AsBytes(Policy.AsSpan()));
        }

        private static unsafe void Prefetch(Span<byte> bytes)
        {
            const int Line = 64, Most = 2048;
            for (var at = 0; Sse.IsSupported && at < Math.Min(bytes.Length, Most); at += Line)
            {
                Sse.Prefetch0(Unsafe.AsPointer(ref bytes[at]));
            }
        }
    }
}
