namespace TensorInterop;

/// <summary>The code of a block's literals, as a table that is indexed by the next bits of the input.</summary>
internal sealed class HuffmanTable
{
    private const int MostBits = 11, WeightAccuracy = 6, Uncoded = 128;

    private readonly (byte Symbol, byte Bits)[] entries;
    private readonly int longest;

    /// <param name="weights">Those of all symbols but the last, whose weight is what the others leave.</param>
    private HuffmanTable(List<int> weights)
    {
        ZstdFrame.Require(weights.Count <= byte.MaxValue && weights.All(weight => weight <= MostBits));
        var total = weights.Sum(weight => 1 << weight >> 1);
        longest = int.Log2(total) + 1;
        ZstdFrame.Require(total > 0 && longest <= MostBits && int.IsPow2((1 << longest) - total));
        weights.Add(int.Log2((1 << longest) - total) + 1);
        entries = new (byte, byte)[1 << longest];
        var at = 0;
        foreach (var symbol in Enumerable.Range(0, weights.Count).OrderBy(symbol => weights[symbol]))
        {
            var count = 1 << weights[symbol] >> 1;
            entries.AsSpan(at, count).Fill(((byte)symbol, (byte)(longest + 1 - weights[symbol])));
            at += count;
        }
    }

    /// <summary>Takes a table's description off the front of the input.</summary>
    public static HuffmanTable Take(scoped ref ReadOnlySpan<byte> input)
    {
        var header = (int)ZstdFrame.TakeNumber(ref input, 1);
        if (header < Uncoded)
        {
            return new(DecodeWeights(ZstdFrame.Take(ref input, header)));
        }
        var count = header - Uncoded + 1;
        var pairs = ZstdFrame.Take(ref input, (count + 1) / 2).ToArray();
        return new([.. pairs.SelectMany(pair => new[] { pair >> 4, pair & 15 }).Take(count)]);
    }

    /// <param name="streams">The input has the sizes of all but the last, and then each with an equal share.</param>
    public void Decode(ReadOnlySpan<byte> input, Span<byte> literals, int streams)
    {
        var share = (literals.Length + streams - 1) / streams;
        for (var sizes = ZstdFrame.Take(ref input, 2 * (streams - 1)); !sizes.IsEmpty; literals = literals[share..])
        {
            DecodeStream(ZstdFrame.Take(ref input, (int)ZstdFrame.TakeNumber(ref sizes, 2)), literals[..share]);
        }
        DecodeStream(input, literals);
    }

    /// <summary>Two states take turns until the bits run out.</summary>
    private static List<int> DecodeWeights(ReadOnlySpan<byte> input)
    {
        var table = FseTable.Take(ref input, WeightAccuracy);
        var bits = new BackwardBits(input);
        var (state, other, weights) = (table.Start(ref bits), table.Start(ref bits), new List<int>());
        while (bits.Remaining >= 0 && weights.Count <= byte.MaxValue)
        {
            weights.Add(table.Symbol(state));
            (state, other) = (other, table.Next(state, ref bits));
        }
        weights.Add(table.Symbol(state));
        return weights;
    }

    private void DecodeStream(ReadOnlySpan<byte> input, Span<byte> literals)
    {
        var bits = new BackwardBits(input);
        foreach (ref var literal in literals)
        {
            (literal, var length) = entries[bits.Peek(longest)];
            bits.Remaining -= length;
        }
        ZstdFrame.Require(bits.Remaining == 0);
    }
}
