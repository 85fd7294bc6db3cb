namespace TensorInterop;

/// <summary>The loader of examples and of sequences. Its tensors are <c>float32</c> or <c>int64</c>.</summary>
/// <example><code>foreach (var batch in new ExampleLoader(new ArrowExamples("digits.arrow"), 64)) { }</code></example>
public sealed class ExampleLoader : Loader<ExampleBatch>
{
    private readonly Supply<ExampleBatch> supply;

    public ExampleLoader(ExampleDataset data, int batchSize, LoaderOptions? options = null) : base(batchSize, options)
    {
        if (Options.Follow != null || Options.ColumnRoles != null || Options.Symmetries is [_, ..])
        {
            throw new ArgumentException("Follow, ColumnRoles and Symmetries are options for records; leave them out");
        }
        Roles = data.Roles.Only(Options.Inputs, Options.Targets);
        var trained = data.Columns.IntersectBy(Roles.Names, column => column.Name);
        RequireFit(data.Count, trained.Select(x => x.Size * TrainingValues.TypeOf(x, Roles).Width()).Append(1).Max());
        supply = new(data.Count, data.DefaultWindow, data.Feeds(Roles, Options));
    }

    /// <summary>Those of the tensors in a batch, with the names of their classes.</summary>
    public Roles Roles { get; }

    private protected override Supply<ExampleBatch> SupplyOf(BufferView? view) => supply;
}
