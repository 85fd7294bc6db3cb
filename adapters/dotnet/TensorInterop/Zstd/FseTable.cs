namespace TensorInterop;

/// <summary>The states of a finite state entropy code. Each gives a symbol and says how to reach the next.</summary>
internal sealed class FseTable
{
    private const int LessThanOne = -1;

    private readonly (byte Symbol, byte Bits, ushort Next)[] states;

    /// <param name="counts">The states of each symbol, which sum to a power of two.</param>
    public FseTable(ReadOnlySpan<int> counts, int accuracy)
    {
        var size = 1 << accuracy;
        states = new (byte, byte, ushort)[size];
        var (numbers, free, at) = (new int[counts.Length], size, 0);
        for (var symbol = 0; symbol < counts.Length; symbol++)
        {
            numbers[symbol] = Math.Abs(counts[symbol]);
            if (counts[symbol] == LessThanOne)
            {
                states[--free].Symbol = (byte)symbol;
            }
        }
        for (var symbol = 0; symbol < counts.Length; symbol++)
        {
            for (var i = 0; i < counts[symbol]; i++)
            {
                states[at].Symbol = (byte)symbol;
                do
                {
                    at = (at + (size >> 1) + (size >> 3) + 3) & (size - 1);
                }
                while (at >= free);
            }
        }
        foreach (ref var state in states.AsSpan())
        {
            var number = numbers[state.Symbol]++;
            state.Bits = (byte)(accuracy - int.Log2(number));
            state.Next = (ushort)((number << state.Bits) - size);
        }
    }

    /// <summary>A code that always gives this symbol, and takes no bits.</summary>
    public static FseTable Constant(byte symbol) => new([.. new int[symbol], 1], accuracy: 0);

    /// <summary>Takes a table's description off the front of the input.</summary>
    public static FseTable Take(scoped ref ReadOnlySpan<byte> input, int mostAccuracy)
    {
        var (accuracy, position, symbols) = ((input[0] & 15) + 5, 4, 0);
        ZstdFrame.Require(accuracy <= mostAccuracy);
        Span<int> counts = stackalloc int[256];
        for (var left = 1 << accuracy; left > 0; left -= Math.Abs(counts[symbols - 1]))
        {
            // Small values take a bit less, as far as the range up to left + 1 leaves codes over.
            var bits = int.Log2(left + 1);
            var (value, spare) = (Peek(input, position, bits), (2 << bits) - left - 2);
            if (value >= spare && Peek(input, position + bits++, 1) == 1)
            {
                value += (1 << (bits - 1)) - spare;
            }
            position += bits;
            counts[symbols++] = value - 1;
            for (var zeros = value == 1 ? 3 : 0; zeros == 3; position += 2)
            {
                symbols += zeros = Peek(input, position, 2);
            }
        }
        input = input[Bits.BytesFor(position)..];
        return new(counts[..symbols], accuracy);
    }

    public int Start(ref BackwardBits bits) => bits.Read(int.Log2(states.Length));

    public byte Symbol(int state) => states[state].Symbol;

    public int Next(int state, ref BackwardBits bits) => states[state].Next + bits.Read(states[state].Bits);

    private static int Peek(ReadOnlySpan<byte> input, int position, int count) =>
        (int)(BackwardBits.Word(input[(position >> 3)..]) >> (position & 7)) & ((1 << count) - 1);
}
