namespace TensorInterop;

/// <summary>
/// How a <see cref="Loader"/> orders an epoch. The defaults are those of Python's <c>interop.Loader</c>.
/// </summary>
public sealed record LoaderOptions
{
    public bool Shuffle { get; init; } = true;

    /// <summary>
    /// Those to draw from. Null means all eight if the encoding says that they hold, and otherwise none.
    /// </summary>
    public IReadOnlyList<Symmetry>? Symmetries { get; init; }

    public long Seed { get; init; }

    /// <summary>The records shuffled together and held in memory, rounded up to 4,096s. Null means all.</summary>
    public long? Window { get; init; } = 65_536;

    /// <summary>The share of the records that each epoch keeps, drawn afresh.</summary>
    public double Sample { get; init; } = 1;

    /// <summary>Whether a short last batch is left out.</summary>
    public bool DropLast { get; init; }

    /// <summary>Which of <see cref="WorldSize"/> equal, disjoint shares of each epoch to give.</summary>
    public int Rank { get; init; }

    public int WorldSize { get; init; } = 1;

    /// <summary>The extra columns to give in <see cref="Batch.Extras"/>.</summary>
    public IReadOnlyList<string> Columns { get; init; } = [];

    internal void Validate()
    {
        ArgumentOutOfRangeException.ThrowIfNegativeOrZero(Window ?? 1, nameof(Window));
        ArgumentOutOfRangeException.ThrowIfNegativeOrZero(WorldSize);
        ArgumentOutOfRangeException.ThrowIfNegative(Rank);
        ArgumentOutOfRangeException.ThrowIfGreaterThanOrEqual(Rank, WorldSize);
        if (Sample is not (> 0 and <= 1))
        {
            throw new ArgumentOutOfRangeException(nameof(Sample), Sample, "expected a share above 0 and at most 1");
        }
    }
}
