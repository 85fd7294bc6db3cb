namespace TensorInterop;

/// <summary>
/// How a loader orders an epoch. The defaults are those of Python's <c>interop.Loader</c>.
/// </summary>
public sealed record LoaderOptions
{
    /// <summary>
    /// As a <see cref="Window"/>: the rows whose inputs and targets take 256 MiB, or 65,536 sequences.
    /// </summary>
    public const long Auto = -1;

    public bool Shuffle { get; init; } = true;

    /// <summary>
    /// Those to draw from. Null means all that the encoding says hold.
    /// </summary>
    public IReadOnlyList<Symmetry>? Symmetries { get; init; }

    public long Seed { get; init; }

    /// <summary>The records shuffled together and held in memory, rounded up to 4,096s. Null means all.</summary>
    public long? Window { get; init; } = Auto;

    /// <summary>The share of the records that each epoch keeps, drawn afresh.</summary>
    public double Sample { get; init; } = 1;

    /// <summary>Whether a short last batch is left out.</summary>
    public bool DropLast { get; init; }

    /// <summary>Which of <see cref="WorldSize"/> equal, disjoint shares of each epoch to give.</summary>
    public int Rank { get; init; }

    public int WorldSize { get; init; } = 1;

    /// <summary>The extra columns to give in <see cref="Batch.Extras"/>.</summary>
    public IReadOnlyList<string> Columns { get; init; } = [];

    /// <summary>How extra columns turn, in place of what <see cref="RecordEncoding.Columns"/> says.</summary>
    public IReadOnlyDictionary<string, string>? ColumnRoles { get; init; }

    /// <summary>For a replay buffer: each epoch is of the newest so many records that it has by then.</summary>
    public long? Follow { get; init; }

    /// <summary>For examples and sequences: the inputs to give, in order. Null means all.</summary>
    public IReadOnlyList<string>? Inputs { get; init; }

    /// <summary>Likewise the targets.</summary>
    public IReadOnlyList<string>? Targets { get; init; }

    /// <summary>For sequences: how many batches are sorted by length together, or 0 for none.</summary>
    public int Bucket { get; init; } = 64;

    /// <summary>Whether a loop's next batch takes over the memory of the one before, which is faster.</summary>
    public bool ReuseMemory { get; init; }

    internal void Validate()
    {
        ArgumentOutOfRangeException.ThrowIfNegative(Bucket);
        ArgumentOutOfRangeException.ThrowIfNegativeOrZero(Follow ?? 1, nameof(Follow));
        ArgumentOutOfRangeException.ThrowIfNegativeOrZero(Window is null or Auto ? 1 : Window.Value, nameof(Window));
        ArgumentOutOfRangeException.ThrowIfNegativeOrZero(WorldSize);
        ArgumentOutOfRangeException.ThrowIfNegative(Rank);
        ArgumentOutOfRangeException.ThrowIfGreaterThanOrEqual(Rank, WorldSize);
        if (Sample is not (> 0 and <= 1))
        {
            throw new ArgumentOutOfRangeException(nameof(Sample), Sample, "expected a share above 0 and at most 1");
        }
    }
}
