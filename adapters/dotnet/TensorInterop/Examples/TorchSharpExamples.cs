namespace TensorInterop;

/// <summary>The batches of a <c>torchsharp</c> export of examples, read without TorchSharp.</summary>
public sealed class TorchSharpExamples
{
    private readonly string folder;
    private readonly ListedBatch[] batches;
    private readonly ListedColumn[] listed;

    public TorchSharpExamples(string folder)
    {
        this.folder = Files.Resolve(folder);
        var manifest = Manifest.Read(this.folder, "examples");
        (batches, Roles) = (manifest.Batches, manifest.Roles ?? new());
        listed = Files.NameInErrors(this.folder + Manifest.Suffix, () =>
        {
            ListedColumn[] inFolder = [.. manifest.Columns?.Where(x => x is { Side: false, Tensor: not null }) ?? []];
            Roles.RequireFit(Array.ConvertAll(inFolder, x => x.ToColumn()));
            return inFolder.DistinctBy(x => x.Tensor).Count() == inFolder.Length
                ? inFolder
                : throw new FormatException("two columns share a tensor");
        });
    }

    public Roles Roles { get; }

    /// <summary>The batches in order, with the types that the files have.</summary>
    public IEnumerable<ExampleBatch> ReadBatches()
    {
        var (first, names) = (0L, listed.ToDictionary(x => x.Name, x => x.Tensor!));
        foreach (var (batch, tensors) in batches.Zip(ReadTensors()))
        {
            long[] index = [.. Enumerable.Range(0, batch.Records).Select(_ => first++)];
            yield return ExampleBatch.Of(Roles, name => tensors[names[name]], index, []);
        }
    }

    /// <summary>Each batch's tensors, by their names in the files.</summary>
    internal IEnumerable<IReadOnlyDictionary<string, TensorData>> ReadTensors() => batches.Select(batch =>
    {
        var paths = batch.Paths(folder);
        return listed.ToDictionary(x => x.Tensor!, x => Read(paths.GetValueOrDefault(x.Tensor!), x, batch.Records));
    });

    private TensorData Read(string? path, ListedColumn column, int count)
    {
        var tensor = TorchSharpFile.ReadTensor(path ?? throw new InvalidDataException(
            $"{folder}{Manifest.Suffix}: a batch lists no file of {column.Tensor}; export again"));
        return tensor.Shape.SequenceEqual([count, .. column.Shape]) ? tensor : throw new InvalidDataException(
            $"{path}: expected {count} examples of {column.ToColumn()}, found {tensor}; export again");
    }
}
