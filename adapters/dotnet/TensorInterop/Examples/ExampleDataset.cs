namespace TensorInterop;

/// <summary>Stored examples or sequences, which an <see cref="ExampleLoader"/> takes.</summary>
public abstract class ExampleDataset : TableDataset
{
    private protected ExampleDataset()
    {
    }

    public Roles Roles { get; private protected init; } = new();

    internal abstract long DefaultWindow { get; }

    /// <summary>Checks the options, and gives a maker of feeds for these of the roles.</summary>
    internal abstract Func<Feed<ExampleBatch>> Feeds(Roles wanted, LoaderOptions options);
}
