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
    private readonly int[] points = [], moves = [], rowStarts = new int[WordBits];
    private readonly uint[] columnBits = new uint[WordBits];
    private readonly bool transposes;

    public Transform(IReadOnlyList<Column> columns, Symmetry symmetry)
    {
        (Symmetry, dtype, side, size) = (symmetry, columns[0].DType, columns[0].Shape[2], columns[0].Size);
        if (symmetry == Symmetry.Identity)
        {
            return;
        }
        var sources = Enumerable.Range(0, side * side).Select(at => symmetry.Source(side, at / side, at % side));
        points = [.. sources.Select(source => source.Row * side + source.Column)];
        moves = [.. points, points.Length];
        transposes = symmetry.Source(2, 0, 0).Row != symmetry.Source(2, 0, 1).Row;
        for (var i = 0; i < Math.Min(side, WordBits); i++)
        {
            var (row, column) = symmetry.Source(side, i, i);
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
        else if (dtype == DType.Bool && side <= WordBits)
        {
            TransformBits(stored[..(Bits.BytesFor(size) + Padding)], target[..(size + Padding)]);
        }
        else if (dtype == DType.Float32)
        {
            Gather(MemoryMarshal.Cast<byte, float>(stored), points, target[..size]);
        }
        else
        {
            var upright = ArrayPool<float>.Shared.Rent(size);
            Cells.Widen(stored, dtype, upright.AsSpan(0, size));
            Gather(upright, points, target[..size]);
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

    /// <summary>
    /// A value whose shape ends in the policy's or the board's turns with them. Others stay as they are.
    /// </summary>
    public byte[]? Extra(Column column, byte[]? value)
    {
        var sources = column.Shape switch
        {
            [.., var last] when last == moves.Length => moves,
            [.., var height, var width] when height == side && width == side => points,
            _ => [],
        };
        if (value == null || sources.Length == 0)
        {
            return value;
        }
        var (turned, bytes, count) = (new byte[value.Length], column.DType.Width(), column.Size);
        for (var at = 0; at < count; at++)
        {
            var from = at - at % sources.Length + sources[at % sources.Length];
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
