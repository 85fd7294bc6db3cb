namespace TensorInterop;

/// <summary>Holds sequences as they are stored, and pads and widens them into batches.</summary>
internal sealed class SequenceFeed(ArrowSequences sequences, Roles roles) : Feed<ExampleBatch>
{
    private readonly List<ArrowSequences.Row> picked = [];

    public override Window Window { get; } =
        new(sequences, sequences.Open, 0, delegate { }, [.. Enumerable.Range(0, sequences.Columns.Count)]);

    public override Func<long, int> Length => row => sequences.Length(Window.Loose(Window.Find(row)));

    public override void Start(int count, bool reuse) => picked.Clear();

    public override void Add(ReadOnlySpan<long> rows, Order order)
    {
        foreach (var row in rows)
        {
            picked.Add(new(row, Window.Loose(Window.Find(row)).ToArray()));
        }
    }

    public override ExampleBatch Finish()
    {
        var padded = sequences.Pad([.. picked], masksOfOnes: true).Tensors;
        TensorData Wide(string name) => TrainingValues.Widen(padded[name], new(name, padded[name].DType, []), roles);
        return ExampleBatch.Of(roles, Wide, [.. picked.Select(row => row.Index)], []);
    }
}
