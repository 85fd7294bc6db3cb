namespace TensorInterop;

/// <summary>
/// Records for one training step, as flat, row-major floats. With <see cref="LoaderOptions.ReuseMemory"/> the loop's
/// next batch takes over their memory, and this one then throws.
/// </summary>
public sealed class Batch
{
    private readonly IReadOnlyList<Column> columns;
    private readonly Column[] extras;
    private readonly int planeSize, moves;
    private Arrays? arrays;

    internal Batch(IReadOnlyList<Column> columns, Column[] extras, int capacity, Batch? previous = null)
    {
        (this.columns, this.extras, planeSize, moves) = (columns, extras, columns[0].Size, columns[1].Size);
        arrays = previous?.arrays ?? new Arrays(
            GC.AllocateUninitializedArray<float>(capacity * planeSize + Transform.Padding),
            GC.AllocateUninitializedArray<float>(capacity * moves),
            new float[capacity],
            new float[capacity],
            new float[capacity],
            new long[capacity],
            new Symmetry[capacity],
            Array.ConvertAll(extras, _ => new byte[]?[capacity]));
        if (previous != null)
        {
            previous.arrays = null;
        }
    }

    /// <summary>The number of records, n.</summary>
    public int Count { get; private set; }

    /// <summary><c>[n, C, H, W]</c>.</summary>
    public ReadOnlySpan<float> Planes => Memory.Planes.AsSpan(0, Count * planeSize);

    /// <summary><c>[n, A]</c>, and 0 for illegal moves and in a policy that is no label.</summary>
    public ReadOnlySpan<float> Policy => Memory.Policy.AsSpan(0, Count * moves);

    /// <summary><c>[n]</c>: 0 where a weight of 0 says that the policy is no label, and otherwise 1.</summary>
    public ReadOnlySpan<float> PolicyMask => Memory.PolicyMask.AsSpan(0, Count);

    /// <summary><c>[n]</c>, and 0 where it is unknown.</summary>
    public ReadOnlySpan<float> Outcome => Memory.Outcome.AsSpan(0, Count);

    /// <summary><c>[n]</c>: 1 where the outcome is known, and otherwise 0.</summary>
    public ReadOnlySpan<float> OutcomeMask => Memory.OutcomeMask.AsSpan(0, Count);

    /// <summary>Each record's position in the dataset.</summary>
    public ReadOnlySpan<long> Index => Memory.Index.AsSpan(0, Count);

    /// <summary>The symmetry applied to each record.</summary>
    public ReadOnlySpan<Symmetry> Symmetries => Memory.Symmetries.AsSpan(0, Count);

    /// <summary>
    /// The columns of <see cref="LoaderOptions.Columns"/> by name, and for Lc0's records <c>legal</c>.
    /// </summary>
    public IReadOnlyDictionary<string, ExtraColumn> Extras =>
        extras.Zip(Memory.Extras, (column, rows) => new ExtraColumn(column, rows[..Count]))
            .ToDictionary(x => x.Column.Name);

    private Arrays Memory => arrays ?? throw new InvalidOperationException(
        "the loop has moved on and reused this batch's memory; call Clone() on a batch to keep it");

    /// <summary>
    /// Views of <c>planes</c>, <c>policy</c>, <c>policy_mask</c>, <c>outcome</c> and <c>outcome_mask</c>, with shapes.
    /// </summary>
    public IReadOnlyDictionary<string, TensorData> AsTensors() => new Dictionary<string, TensorData>
    {
        ["planes"] = new(DType.Float32, [Count, .. columns[0].Shape], Memory.Planes),
        ["policy"] = new(DType.Float32, [Count, moves], Memory.Policy),
        ["policy_mask"] = new(DType.Float32, [Count], Memory.PolicyMask),
        ["outcome"] = new(DType.Float32, [Count], Memory.Outcome),
        ["outcome_mask"] = new(DType.Float32, [Count], Memory.OutcomeMask),
    };

    /// <summary>A copy that stays valid.</summary>
    public Batch Clone()
    {
        var copy = (Batch)MemberwiseClone();
        copy.arrays = new Arrays(
            Planes.ToArray(),
            Policy.ToArray(),
            PolicyMask.ToArray(),
            Outcome.ToArray(),
            OutcomeMask.ToArray(),
            Index.ToArray(),
            Symmetries.ToArray(),
            Array.ConvertAll(Memory.Extras, rows => rows[..Count]));
        return copy;
    }

    internal void Add(long record, RecordRow stored, Transform transform, Turning[] turnings)
    {
        var (memory, row) = (Memory, Count++);
        transform.Planes(stored.Planes, memory.Planes.AsSpan(row * planeSize));
        transform.Policy(stored.Policy, memory.Policy.AsSpan(row * moves, moves));
        (memory.Outcome[row], memory.OutcomeMask[row]) = (stored.Outcome, stored.OutcomeMask);
        (memory.PolicyMask[row], memory.Index[row]) = (stored.PolicyMask, record);
        memory.Symmetries[row] = transform.Symmetry;
        for (var i = 0; i < extras.Length; i++)
        {
            memory.Extras[i][row] = transform.Extra(extras[i], turnings[i], stored.Extras[i]);
        }
    }

    private sealed record Arrays(
        float[] Planes, float[] Policy, float[] PolicyMask, float[] Outcome, float[] OutcomeMask,
        long[] Index, Symmetry[] Symmetries, byte[]?[][] Extras);
}
