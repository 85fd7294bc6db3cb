namespace TensorInterop;

/// <summary>
/// Decompresses Zstandard (RFC 8878) without dictionaries, as Arrow uses it. .NET 8 has no decoder, and the side
/// files that Python writes need one.
/// </summary>
internal sealed class ZstdFrame
{
    private const uint Magic = 0xFD2FB528;
    private const int Raw = 0, Repeated = 1, Compressed = 2, MostBlockBytes = 1 << 17;

    private readonly ZstdSequences sequences = new();
    private HuffmanTable? huffman;

    /// <summary>Fills <paramref name="output"/>, which must have the very size of the content.</summary>
    /// <exception cref="FormatException">The input is damaged.</exception>
    public static void Decompress(ReadOnlySpan<byte> input, Span<byte> output)
    {
        try
        {
            while (!input.IsEmpty)
            {
                output = output[new ZstdFrame().Read(ref input, output)..];
            }
            Require(output.IsEmpty);
        }
        catch (Exception e) when (e is IndexOutOfRangeException or ArgumentException)
        {
            // Spans check every length and offset that the input declares.
            throw Damaged();
        }
    }

    public static void Require(bool condition)
    {
        if (!condition)
        {
            throw Damaged();
        }
    }

    public static FormatException Damaged() => new("its zstd data cannot be decoded");

    /// <summary>Takes bytes off the front of the input.</summary>
    public static ReadOnlySpan<byte> Take(scoped ref ReadOnlySpan<byte> input, int bytes)
    {
        var taken = input[..bytes];
        input = input[bytes..];
        return taken;
    }

    /// <summary>Takes a little-endian number off the front of the input.</summary>
    public static long TakeNumber(scoped ref ReadOnlySpan<byte> input, int bytes) =>
        (long)BackwardBits.Word(Take(ref input, bytes));

    /// <summary>Returns the number of bytes written.</summary>
    private int Read(scoped ref ReadOnlySpan<byte> input, Span<byte> output)
    {
        const int DictionaryOrReserved = 0b1011, HasChecksum = 1 << 2, SingleSegment = 1 << 5;
        Require(TakeNumber(ref input, sizeof(uint)) == Magic);
        var flags = (int)TakeNumber(ref input, 1);
        Require((flags & DictionaryOrReserved) == 0);
        // The sizes of the window and the content are skipped, since the whole output is at hand.
        Take(ref input, flags >> 6 == 0 ? 1 : (1 << (flags >> 6)) + ((flags & SingleSegment) == 0 ? 1 : 0));
        var written = 0;
        for (var isLast = false; !isLast;)
        {
            var header = (int)TakeNumber(ref input, 3);
            (isLast, var kind, var size) = ((header & 1) != 0, header >> 1 & 3, header >> 3);
            if (kind == Compressed)
            {
                var block = Take(ref input, size);
                var literals = TakeLiterals(ref block);
                written = sequences.Execute(block, literals, output, written);
            }
            else
            {
                TakePlain(ref input, kind, output.Slice(written, size));
                written += size;
            }
        }
        Take(ref input, (flags & HasChecksum) == 0 ? 0 : sizeof(uint));
        return written;
    }

    private static void TakePlain(scoped ref ReadOnlySpan<byte> input, int kind, Span<byte> output)
    {
        if (kind == Raw)
        {
            Take(ref input, output.Length).CopyTo(output);
        }
        else
        {
            Require(kind == Repeated);
            output.Fill(Take(ref input, 1)[0]);
        }
    }

    private static byte[] NewLiterals(long size) => size <= MostBlockBytes ? new byte[size] : throw Damaged();

    private byte[] TakeLiterals(scoped ref ReadOnlySpan<byte> block)
    {
        var (kind, format) = (block[0] & 3, block[0] >> 2 & 3);
        if (kind is Raw or Repeated)
        {
            var plain = NewLiterals(
                format is 0 or 2 ? TakeNumber(ref block, 1) >> 3 : TakeNumber(ref block, format == 1 ? 2 : 3) >> 4);
            TakePlain(ref block, kind, plain);
            return plain;
        }
        var headerBytes = Math.Max(3, format + 2);
        var (sizes, sizeBits) = (TakeNumber(ref block, headerBytes) >> 4, 4 * headerBytes - 2);
        var literals = NewLiterals(sizes & ((1 << sizeBits) - 1));
        var coded = Take(ref block, (int)(sizes >> sizeBits));
        huffman = kind == Compressed ? HuffmanTable.Take(ref coded) : huffman ?? throw Damaged();
        huffman.Decode(coded, literals, streams: format == 0 ? 1 : 4);
        return literals;
    }
}
