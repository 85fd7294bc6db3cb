using System.Buffers;

namespace TensorInterop;

/// <summary>Where one batch lies in an Arrow file or stream.</summary>
/// <param name="Codec">Arrow's number for the compression, or null for none.</param>
internal sealed record ArrowBlock(
    int Rows, int? Codec, (long Length, long Nulls)[] Nodes, (long Start, int Size)[] Buffers)
{
    /// <summary>In place of the inflated size, for a buffer that is stored as it is.</summary>
    public const int NotCompressed = -1;

    private const int Lz4 = 0, Zstd = 1;

    public static long RequireInflated(long inflated, long stored) =>
        Limits.Require(inflated, Math.Min(stored * Limits.Inflation, Array.MaxLength), $"bytes inflated from {stored}");

    /// <summary>One buffer, inflated, at the start of the array that <paramref name="allocate"/> gives.</summary>
    public ArraySegment<byte> Read(Stream file, int buffer, Func<int, byte[]> allocate)
    {
        (file.Position, var stored) = Buffers[buffer];
        long size = NotCompressed;
        if (Codec != null && stored > 0)
        {
            size = new BinaryReader(file).ReadInt64();
            stored = (int)Limits.Require(stored - sizeof(long), stored, "bytes in a buffer");
        }
        var length = size == NotCompressed ? stored : (int)RequireInflated(size, Buffers[buffer].Size);
        var bytes = new ArraySegment<byte>(allocate(length), 0, length);
        if (size == NotCompressed)
        {
            file.ReadExactly(bytes);
            return bytes;
        }
        var packed = ArrayPool<byte>.Shared.Rent(stored);
        file.ReadExactly(packed, 0, stored);
        switch (Codec)
        {
            case Lz4: Lz4Frame.Decompress(packed.AsSpan(0, stored), bytes); break;
            case Zstd: ZstdFrame.Decompress(packed.AsSpan(0, stored), bytes); break;
            default: throw new FormatException("it is compressed with neither zstd nor LZ4");
        }
        ArrayPool<byte>.Shared.Return(packed);
        return bytes;
    }
}
