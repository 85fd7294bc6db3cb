namespace TensorInterop;

/// <summary>Inflates one LZ4 frame. Its checksums are passed over, since records have their own.</summary>
internal static class Lz4Frame
{
    private const int Magic = 0x184D2204, Version = 0x40, HasBlockChecksums = 0x10, HasSize = 8, HasDictionary = 1;

    /// <param name="target">Exactly as long as the content.</param>
    public static void Decompress(ReadOnlySpan<byte> source, Span<byte> target)
    {
        var header = Take(ref source, 7);
        if (BitConverter.ToInt32(header) != Magic || (header[4] & (0xC0 | HasDictionary)) != Version)
        {
            throw Damaged();
        }
        Take(ref source, (header[4] & HasSize) == 0 ? 0 : sizeof(long));
        var done = 0;
        while (BitConverter.ToInt32(Take(ref source, sizeof(int))) is not 0 and var size)
        {
            var block = Take(ref source, size & int.MaxValue);
            done = size < 0 ? Append(block, target, done) : Inflate(block, target, done);
            Take(ref source, (header[4] & HasBlockChecksums) == 0 ? 0 : sizeof(int));
        }
        if (done != target.Length)
        {
            throw Damaged();
        }
    }

    private static int Inflate(ReadOnlySpan<byte> block, Span<byte> target, int done)
    {
        while (true)
        {
            var token = Take(ref block, 1)[0];
            var literals = Length(ref block, token >> 4);
            done = Append(Take(ref block, literals), target, done);
            if (block.IsEmpty)
            {
                return done;
            }
            var from = done - BitConverter.ToUInt16(Take(ref block, sizeof(ushort)));
            var end = checked(done + Length(ref block, token & 15) + 4);
            // A match may overlap what it writes, and then each copy doubles what the next can take.
            while (done < end)
            {
                done = from >= 0 && from < done
                    ? Append(target.Slice(from, Math.Min(end - done, done - from)), target, done)
                    : throw Damaged();
            }
        }
    }

    private static int Length(ref ReadOnlySpan<byte> block, int length)
    {
        for (var more = length == 15 ? byte.MaxValue : 0; more == byte.MaxValue; length = checked(length + more))
        {
            more = Take(ref block, 1)[0];
        }
        return length;
    }

    private static int Append(ReadOnlySpan<byte> bytes, Span<byte> target, int done) =>
        bytes.TryCopyTo(target[done..]) ? done + bytes.Length : throw Damaged();

    private static ReadOnlySpan<byte> Take(scoped ref ReadOnlySpan<byte> source, int count)
    {
        var taken = count <= source.Length ? source[..count] : throw Damaged();
        source = source[count..];
        return taken;
    }

    private static FormatException Damaged() => new("an LZ4 frame does not hold its bytes");
}
