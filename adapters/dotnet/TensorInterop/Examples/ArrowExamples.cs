namespace TensorInterop;

/// <summary>Canonical examples in one Arrow file or a folder of shards: <c>schemas/examples.md</c>.</summary>
public sealed class ArrowExamples : ExampleDataset
{
    private readonly List<ArrowPart> parts;

    public ArrowExamples(string path) : this(path, IpcFile.Open)
    {
    }

    /// <param name="open">Opens one file with an Arrow library.</param>
    public ArrowExamples(string path, Func<string, IArrowFile> open)
    {
        Path = path;
        (var columns, Roles, parts) = ArrowShards.Read(path, open, Layout, roles => $"with the roles {roles}");
        Describe(columns, parts.Select(part => part.Count));
    }

    internal string Path { get; }

    internal override long DefaultWindow =>
        Order.DefaultWindow(Columns.IntersectBy(Roles.Inputs.Concat(Roles.Targets), column => column.Name));

    internal override StoredBatch Open(int batch) => parts[batch].Open(Checksums);

    internal override Func<Feed<ExampleBatch>> Feeds(Roles wanted, LoaderOptions options)
    {
        var extras = Roles.Pick("extra column", options.Columns, Columns.Select(x => x.Name).Except(Roles.Names));
        return () => new ExampleFeed(this, wanted, extras);
    }

    private static (Column[], Roles) Layout(ArrowField schema)
    {
        schema.RequireKind("examples");
        var columns = schema.Columns();
        var roles = Files.Parse<Roles>(schema.Metadata.GetValueOrDefault("interop.roles", "{}"), "its roles") ?? new();
        roles.RequireFit(columns);
        return (columns, roles);
    }
}
