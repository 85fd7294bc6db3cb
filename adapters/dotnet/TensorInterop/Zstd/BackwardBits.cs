using System.Buffers.Binary;

namespace TensorInterop;

/// <summary>A stream of bits that starts below the highest set bit of its last byte, and runs to its first.</summary>
internal ref struct BackwardBits
{
    private readonly ReadOnlySpan<byte> bytes;

    public BackwardBits(ReadOnlySpan<byte> bytes)
    {
        ZstdFrame.Require(bytes[^1] != 0);
        this.bytes = bytes;
        Remaining = 8 * (bytes.Length - 1) + byte.Log2(bytes[^1]);
    }

    /// <summary>Negative once more bits were read than there are. The missing ones are zeros.</summary>
    public int Remaining { get; set; }

    /// <summary>The first eight bytes as a little-endian number, with zeros for any that are missing.</summary>
    public static ulong Word(ReadOnlySpan<byte> bytes)
    {
        if (!BinaryPrimitives.TryReadUInt64LittleEndian(bytes, out var word))
        {
            for (var i = 0; i < bytes.Length; i++)
            {
                word |= (ulong)bytes[i] << (8 * i);
            }
        }
        return word;
    }

    /// <param name="count">At most 31.</param>
    public readonly int Peek(int count)
    {
        var start = Remaining - count;
        var word = start >= 0 ? Word(bytes[(start >> 3)..]) >> (start & 7) : Word(bytes) << Math.Min(-start, 63);
        return (int)(word & ((1UL << count) - 1));
    }

    public int Read(int count)
    {
        var value = Peek(count);
        Remaining -= count;
        return value;
    }
}
