using System.Runtime.CompilerServices;
using System.Runtime.InteropServices;
using System.Runtime.Intrinsics;

namespace TensorInterop;

/// <summary>Booleans as bits, lowest first. Whatever is written is padded with zeros to a whole byte.</summary>
internal static class Bits
{
    public static int BytesFor(long bits) => checked((int)((bits + 7) / 8));

    /// <summary>Returns whether every byte was 0 or 1.</summary>
    [MethodImpl(MethodImplOptions.AggressiveOptimization)]
    public static bool Pack(ReadOnlySpan<byte> bytes, Span<byte> bits)
    {
        var vectors = MemoryMarshal.Cast<byte, Vector256<byte>>(bytes);
        var words = MemoryMarshal.Cast<byte, uint>(bits);
        var seen = Vector256<byte>.Zero;
        for (var i = 0; i < vectors.Length; i++)
        {
            seen |= vectors[i];
            words[i] = Vector256.Equals(vectors[i], Vector256<byte>.One).ExtractMostSignificantBits();
        }
        bits[(4 * vectors.Length)..].Clear();
        var rest = 0;
        for (var i = 32 * vectors.Length; i < bytes.Length; i++)
        {
            rest |= bytes[i];
            bits[i >> 3] |= (byte)(bytes[i] << (i & 7));
        }
        return rest <= 1 && Vector256.LessThanOrEqualAll(seen, Vector256<byte>.One);
    }

    /// <summary>Returns whether every float had the very bits of 0 or 1.</summary>
    [MethodImpl(MethodImplOptions.AggressiveOptimization)]
    public static bool Pack(ReadOnlySpan<float> floats, Span<byte> bits)
    {
        var vectors = MemoryMarshal.Cast<float, Vector256<int>>(floats);
        Span<float> rest = stackalloc float[8];
        floats[(8 * vectors.Length)..].CopyTo(rest);
        var (last, wrong) = (Vector256.Create<float>(rest).AsInt32(), Vector256<int>.Zero);
        for (var i = 0; i < bits.Length; i++)
        {
            var eight = i < vectors.Length ? vectors[i] : last;
            var ones = Vector256.Equals(eight, Vector256<float>.One.AsInt32());
            wrong |= Vector256.AndNot(eight, ones);
            bits[i] = (byte)ones.ExtractMostSignificantBits();
        }
        return wrong == Vector256<int>.Zero;
    }

    /// <summary>Fills <paramref name="bytes"/> with 0 and 1.</summary>
    public static void Unpack(ReadOnlySpan<byte> bits, Span<byte> bytes)
    {
        const ulong Ones = 0x0101010101010101, Diagonal = 0x8040201008040201;
        var words = MemoryMarshal.Cast<byte, ulong>(bytes);
        for (var i = 0; i < words.Length; i++)
        {
            words[i] = (((bits[i] * Ones & Diagonal) + 0x7F * Ones) >> 7) & Ones;
        }
        for (var i = 8 * words.Length; i < bytes.Length; i++)
        {
            bytes[i] = (byte)(bits[i >> 3] >> (i & 7) & 1);
        }
    }

    /// <summary>Fills <paramref name="floats"/> with 0 and 1.</summary>
    [MethodImpl(MethodImplOptions.AggressiveOptimization)]
    public static void Unpack(ReadOnlySpan<byte> bits, Span<float> floats)
    {
        var vectors = MemoryMarshal.Cast<float, Vector256<float>>(floats);
        var lanes = Vector256.Create(1u, 2, 4, 8, 16, 32, 64, 128);
        for (var i = 0; i < vectors.Length; i++)
        {
            vectors[i] = OneWhereBitsOverlap(Vector256.Create((uint)bits[i]), lanes);
        }
        for (var i = 8 * vectors.Length; i < floats.Length; i++)
        {
            floats[i] = bits[i >> 3] >> (i & 7) & 1;
        }
    }

    /// <summary>1 in the lanes where both have some bit set, and 0 in the others.</summary>
    [MethodImpl(MethodImplOptions.AggressiveInlining)]
    public static Vector256<float> OneWhereBitsOverlap(Vector256<uint> a, Vector256<uint> b) =>
        Vector256.AndNot(Vector256<float>.One, Vector256.Equals(a & b, Vector256<uint>.Zero).AsSingle());

    /// <summary>Copies <paramref name="count"/> bits that start <paramref name="shift"/> bits into a byte.</summary>
    [MethodImpl(MethodImplOptions.AggressiveOptimization)]
    public static void Align(ReadOnlySpan<byte> source, int shift, int count, Span<byte> target)
    {
        var i = 0;
        // A shifted word has seven whole bytes, and the next step overwrites the eighth.
        for (; i + sizeof(ulong) <= target.Length; i += sizeof(ulong) - 1)
        {
            MemoryMarshal.Write(target[i..], MemoryMarshal.Read<ulong>(source[i..]) >> shift);
        }
        for (; i < target.Length; i++)
        {
            target[i] = (byte)((source[i] | (i + 1 < source.Length ? source[i + 1] << 8 : 0)) >> shift);
        }
        if (count % 8 != 0)
        {
            target[^1] &= (byte)((1 << count % 8) - 1);
        }
    }
}
