using System.Buffers;
using System.Runtime.CompilerServices;
using System.Runtime.InteropServices;
using System.Runtime.Intrinsics;

namespace TensorInterop;

/// <summary>Applies one symmetry to the records of one dataset, while it widens them to floats.</summary>
internal sealed unsafe class Transform
{
    /// <summary>
    /// The bytes that may be read past a record's planes, and the floats that may be written past them.
    /// </summary>
    public const int Padding = 8;

    private const int WordBits = 32;

    private readonly DType dtype;
    private readonly int side, size;
    private readonly int[] points = [], moves = [], cells = [], rowStarts = new int[WordBits];
    private readonly uint[] columnBits = new uint[WordBits];
    private readonly bool transposes, turnsWords;

    public Transform(IReadOnlyList<Column> columns, RecordEncoding encoding, Symmetry symmetry)
    {
        (Symmetry, dtype, side, size) = (symmetry, columns[0].DType, columns[0].Shape[2], columns[0].Size);
        if (symmetry == Symmetry.Identity)
        {
            return;
        }
        var (board, hasTables) = (new Board(columns), encoding.Symmetries == "tables");
        var table = hasTables ? encoding.Tables![(int)symmetry - 1] : board.Table(symmetry);
        (points, moves) = ([.. table.Points], [.. table.Moves]);
        cells = table.Planes?.SelectMany(plane => points.Select(at => plane * points.Length + at)).ToArray() ?? points;
        turnsWords = dtype == DType.Bool && !hasTables && board.Height == side && side <= WordBits;
        transposes = board.Source(symmetry, 0, 0).Row != board.Source(symmetry, 0, 1).Row;
        for (var i = 0; turnsWords && i < side; i++)
        {
            var (row, column) = board.Source(symmetry, i, i);
            (rowStarts[i], columnBits[i]) = (row * side, 1u << column);
        }
    }

    public Symmetry Symmetry { get; }

    /// <summary>Both spans have <see cref="Padding"/>.</summary>
    public void Planes(ReadOnlySpan<byte> stored, Span<float> target)
    {
        if (Symmetry == Symmetry.Identity)
        {
            Cells.Widen(stored, dtype, target[..size]);
        }
        else if (turnsWords)
        {
            TransformBits(stored[..(Bits.BytesFor(size) + Padding)], target[..(size + Padding)]);
        }
        else if (dtype == DType.Float32)
        {
            Gather(MemoryMarshal.Cast<byte, float>(stored), cells, target[..size]);
        }
        else
        {
            var upright = ArrayPool<float>.Shared.Rent(size);
            Cells.Widen(stored, dtype, upright.AsSpan(0, size));
            Gather(upright, cells, target[..size]);
            ArrayPool<float>.Shared.Return(upright);
        }
    }

    public void Policy(ReadOnlySpan<float> stored, Span<float> target)
    {
        if (Symmetry == Symmetry.Identity)
        {
            stored.CopyTo(target);
        }
        else
        {
            Gather(stored, moves, target);
        }
    }

    /// <summary>A value of an extra column, turned as its role says.</summary>
    public byte[]? Extra(Column column, Turning turning, byte[]? value)
    {
        if (value == null || Symmetry == Symmetry.Identity || turning.Role == "fixed")
        {
            return value;
        }
        var sources = turning.Role is "policy" or "move" ? moves : points;
        return turning.Role is "move" or "point"
            ? Renumbered(column.DType, sources, value)
            : Reordered(column, sources, turning.Inner, value);
    }

    private static byte[] Renumbered(DType dtype, int[] sources, byte[] value)
    {
        var (turned, width) = (value.ToArray(), dtype.Width());
        for (var at = 0; at < value.Length; at += width)
        {
            if (Cells.Integer(value.AsSpan(at, width), dtype) is >= 0 and var number && number < sources.Length)
            {
                long place = sources.AsSpan().IndexOf((int)number);
                new ReadOnlySpan<byte>(&place, width).CopyTo(turned.AsSpan(at));
            }
        }
        return turned;
    }

    private static byte[] Reordered(Column column, int[] sources, int inner, byte[] value)
    {
        var (turned, bytes, count) = (new byte[value.Length], column.DType.Width(), column.Size);
        for (var at = 0; at < count; at++)
        {
            var place = at / inner % sources.Length;
            var from = at + (sources[place] - place) * inner;
            if (column.DType == DType.Bool)
            {
                turned[at >> 3] |= (byte)((value[from >> 3] >> (from & 7) & 1) << (at & 7));
            }
            else
            {
                value.AsSpan(from * bytes, bytes).CopyTo(turned.AsSpan(at * bytes));
            }
        }
        return turned;
    }

    /// <summary>Fills the target, each run of it from the same run of the values.</summary>
    [MethodImpl(MethodImplOptions.AggressiveOptimization)]
    private static void Gather(ReadOnlySpan<float> values, int[] sources, Span<float> target)
    {
        fixed (float* allValues = values[..target.Length], allTargets = target)
        {
            for (var run = 0; run < target.Length; run += sources.Length)
            {
                float* from = allValues + run, to = allTargets + run;
                foreach (var source in sources)
                {
                    *to++ = from[source];
                }
            }
        }
    }

    /// <summary>
    /// A point is set if one row of the source, taken as a word, has one bit set. The symmetry decides which
    /// row and which bit, and whether the rows vary down the result or across it. Eight points are one vector.
    /// </summary>
    [MethodImpl(MethodImplOptions.AggressiveOptimization)]
    private void TransformBits(ReadOnlySpan<byte> stored, Span<float> target)
    {
        var n = side;
        var words = stackalloc uint[WordBits];
        fixed (byte* bits = stored)
        fixed (uint* masks = columnBits)
        fixed (int* starts = rowStarts)
        fixed (float* first = target)
        {
            var to = first;
            var down = transposes ? masks : words;
            var across = transposes ? words : masks;
            for (var start = 0; start < size; start += n * n)
            {
                for (var i = 0; i < n; i++)
                {
                    var bit = start + starts[i];
                    words[i] = (uint)(Unsafe.ReadUnaligned<ulong>(bits + (bit >> 3)) >> (bit & 7));
                }
                var (a, b) = (Vector256.Load(across), Vector256.Load(across + 8));
                var (c, d) = (Vector256.Load(across + 16), Vector256.Load(across + 24));
                for (var row = 0; row < n; row++, to += n)
                {
                    var word = Vector256.Create(down[row]);
                    Bits.OneWhereBitsOverlap(word, a).Store(to);
                    if (n > 8)
                    {
                        Bits.OneWhereBitsOverlap(word, b).Store(to + 8);
                    }
                    if (n > 16)
                    {
                        Bits.OneWhereBitsOverlap(word, c).Store(to + 16);
                    }
                    if (n > 24)
                    {
                        Bits.OneWhereBitsOverlap(word, d).Store(to + 24);
                    }
                }
            }
        }
    }
}
