namespace TensorInterop;

/// <summary>
/// The sequences of one frame's blocks. Each copies some literals, and then a match from earlier in the output.
/// </summary>
internal sealed class ZstdSequences
{
    // The tables of RFC 8878, sections 3.1.1.3.2.1.1 and 3.1.1.3.2.2.
    private static readonly (int Least, int Bits)[]
        LiteralLengths = Ranges(0, [.. new int[16], 1, 1, 1, 1, 2, 2, 3, 3, 4, .. Enumerable.Range(6, 11)]),
        MatchLengths = Ranges(3, [.. new int[32], 1, 1, 1, 1, 2, 2, 3, 3, 4, 4, 5, .. Enumerable.Range(7, 10)]);

    private static readonly FseTable
        DefaultLiterals = new([4, 3, .. Run(2, 11), 1, 1, 1, .. Run(2, 9), 3, 2, .. Run(1, 5), .. Run(-1, 4)], 6),
        DefaultOffsets = new([.. Run(1, 6), 2, 2, 2, .. Run(1, 15), .. Run(-1, 5)], 5),
        DefaultMatches = new([1, 4, 3, .. Run(2, 6), .. Run(1, 37), .. Run(-1, 7)], 6);

    private FseTable? literalCode, offsetCode, matchCode;
    private (int First, int Second, int Third) recent = (1, 4, 8);

    /// <summary>Appends a block to the <paramref name="end"/> bytes of output, and returns the new end.</summary>
    public int Execute(ReadOnlySpan<byte> block, ReadOnlySpan<byte> literals, Span<byte> output, int end)
    {
        var count = (int)ZstdFrame.TakeNumber(ref block, 1) switch
        {
            255 => 0x7F00 + (int)ZstdFrame.TakeNumber(ref block, 2),
            >= 128 and var high => ((high - 128) << 8) + (int)ZstdFrame.TakeNumber(ref block, 1),
            var few => few,
        };
        if (count > 0)
        {
            var modes = (int)ZstdFrame.TakeNumber(ref block, 1);
            literalCode = TakeCode(ref block, modes >> 6, DefaultLiterals, literalCode, mostAccuracy: 9);
            offsetCode = TakeCode(ref block, modes >> 4 & 3, DefaultOffsets, offsetCode, mostAccuracy: 8);
            matchCode = TakeCode(ref block, modes >> 2 & 3, DefaultMatches, matchCode, mostAccuracy: 9);
            var bits = new BackwardBits(block);
            var (literal, offset, match) =
                (literalCode.Start(ref bits), offsetCode.Start(ref bits), matchCode.Start(ref bits));
            while (count-- > 0)
            {
                var offsetBits = offsetCode.Symbol(offset);
                ZstdFrame.Require(offsetBits < 31);
                var offsetValue = Read((1 << offsetBits, offsetBits), ref bits);
                var matchLength = Read(MatchLengths[matchCode.Symbol(match)], ref bits);
                var literalLength = Read(LiteralLengths[literalCode.Symbol(literal)], ref bits);
                ZstdFrame.Take(ref literals, literalLength).CopyTo(output[end..]);
                end += literalLength;
                var distance = Distance(offsetValue, literalLength);
                Repeat(output.Slice(end - distance, distance + matchLength), distance);
                end += matchLength;
                if (count > 0)
                {
                    literal = literalCode.Next(literal, ref bits);
                    match = matchCode.Next(match, ref bits);
                    offset = offsetCode.Next(offset, ref bits);
                }
            }
            ZstdFrame.Require(bits.Remaining == 0);
        }
        literals.CopyTo(output[end..]);
        return end + literals.Length;
    }

    private static IEnumerable<int> Run(int value, int count) => Enumerable.Repeat(value, count);

    /// <summary>Each range of lengths starts where the one before ends.</summary>
    private static (int, int)[] Ranges(int least, int[] bits) =>
        [.. bits.Select((own, code) => (least + bits.Take(code).Sum(before => 1 << before), own))];

    private static int Read((int Least, int Bits) range, ref BackwardBits bits) => range.Least + bits.Read(range.Bits);

    private static FseTable TakeCode(
        scoped ref ReadOnlySpan<byte> block, int mode, FseTable usual, FseTable? previous, int mostAccuracy) =>
        mode switch
        {
            0 => usual,
            1 => FseTable.Constant(ZstdFrame.Take(ref block, 1)[0]),
            2 => FseTable.Take(ref block, mostAccuracy),
            _ => previous ?? throw ZstdFrame.Damaged(),
        };

    /// <summary>Fills the span with copies of its first <paramref name="filled"/> bytes.</summary>
    private static void Repeat(Span<byte> bytes, int filled)
    {
        while (filled < bytes.Length)
        {
            var count = Math.Min(filled, bytes.Length - filled);
            bytes[..count].CopyTo(bytes[filled..]);
            filled += count;
        }
    }

    /// <summary>How far back a match starts. The values 1 to 3 stand for recent distances.</summary>
    private int Distance(int value, int literalLength)
    {
        var (first, second, third) = recent;
        recent = value > 3 ? (value - 3, first, second) : (value + (literalLength == 0 ? 1 : 0)) switch
        {
            1 => recent,
            2 => (second, first, third),
            3 => (third, first, second),
            _ => (first - 1, first, second),
        };
        return recent.First > 0 ? recent.First : throw ZstdFrame.Damaged();
    }
}
