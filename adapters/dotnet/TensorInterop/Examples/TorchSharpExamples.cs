namespace TensorInterop;

/// <summary>The batches of a <c>torchsharp</c> export of examples, read without TorchSharp.</summary>
public sealed class TorchSharpExamples
{
    private readonly string folder;
    private readonly ListedBatch[] batches;
    private readonly ListedColumn[] all, listed;

    public TorchSharpExamples(string folder)
    {
        this.folder = Files.Resolve(folder);
        var manifest = Manifest.Read(this.folder, "examples");
        (batches, all, Roles) = (manifest.Batches, manifest.Columns ?? [], manifest.Roles ?? new());
        listed = Files.NameInErrors(this.folder + Manifest.Suffix, () =>
        {
            ListedColumn[] inFolder = [.. all.Where(x => x is { Side: false, Tensor: not null })];
            Roles.RequireFit(Array.ConvertAll(inFolder, x => x.ToColumn()));
            return inFolder.DistinctBy(x => x.Tensor).Count() == inFolder.Length
                ? inFolder
                : throw new FormatException("two columns share a tensor");
        });
    }

    public Roles Roles { get; }

    /// <summary>Whether the values are compared with <c>FOLDER.checksums</c>. They are by default.</summary>
    public bool Checksums { get; set; } = true;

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
    internal IEnumerable<IReadOnlyDictionary<string, TensorData>> ReadTensors()
    {
        long first = 0;
        foreach (var batch in batches)
        {
            var (paths, trace) = (batch.Paths(folder), new TraceReader(folder, all.Length, first, batch.Records));
            var tensors = new Dictionary<string, TensorData>();
            foreach (var column in listed)
            {
                var tensor = Read(paths.GetValueOrDefault(column.Tensor!), column, batch.Records);
                tensors[column.Tensor!] = tensor;
                if (Checksums)
                {
                    trace.Verify(column.ToColumn(), Array.IndexOf(all, column), new Stored(tensor, column.ToColumn()));
                }
            }
            first += batch.Records;
            yield return tensors;
        }
    }

    private TensorData Read(string? path, ListedColumn column, int count)
    {
        var tensor = TorchSharpFile.ReadTensor(path ?? throw new InvalidDataException(
            $"{folder}{Manifest.Suffix}: a batch lists no file of {column.Tensor}; export again"));
        return tensor.Shape.SequenceEqual([count, .. column.Shape]) ? tensor : throw new InvalidDataException(
            $"{path}: expected {count} examples of {column.ToColumn()}, found {tensor}; export again");
    }

    private sealed class Stored(TensorData tensor, Column column) : IColumnReader
    {
        private readonly TensorData narrow = TrainingValues.Narrow(tensor, column.DType);
        private readonly byte[]? bits = column.DType == DType.Bool ? new byte[column.Bytes] : null;
        private readonly int width = column.Size * column.DType.Width();

        public bool TryRead(int row, out ReadOnlySpan<byte> value)
        {
            value = narrow.Bytes.Slice(row * width, width);
            if (bits != null)
            {
                Bits.Pack(value, bits);
                value = bits;
            }
            return true;
        }
    }
}
