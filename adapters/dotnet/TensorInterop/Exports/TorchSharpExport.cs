namespace TensorInterop;

/// <summary>The records of a <c>torchsharp</c> export with all their columns, read without TorchSharp.</summary>
public sealed class TorchSharpExport : RecordDataset
{
    /// <summary>The most records that a batch is believed to have without a look at its files.</summary>
    private const int PlausibleRows = 1 << 16;

    private readonly string folder;
    private readonly (long, DateTime) manifestStamp;
    private readonly ListedBatch[] batches;
    private readonly Column[] sideColumns;
    private readonly Func<string, (Column[], Func<int, StoredBatch?>)> describeSide;
    private readonly bool[]?[] verified;
    private Func<int, StoredBatch?>? openSide;

    /// <summary><c>FOLDER.extras.arrow</c> is not needed until one of its columns is read.</summary>
    public TorchSharpExport(string folder) : this(folder, SideColumnReader.Describe)
    {
    }

    private TorchSharpExport(string folder, Func<string, (Column[], Func<int, StoredBatch?>)> describeSide)
    {
        (this.folder, this.describeSide) = (Files.Resolve(folder), describeSide);
        manifestStamp = StampOf(ManifestPath);
        var manifest = Manifest.Read(this.folder, "records");
        (batches, var listed) = (manifest.Batches, manifest.Columns ?? []);
        var (columns, encoding) = Files.NameInErrors(ManifestPath, () => Layout(listed, manifest.Encoding));
        Describe(columns, encoding, batches.Select(batch => batch.Records));
        sideColumns = [.. columns.Where((_, index) => listed[index].Side)];
        verified = new bool[batches.Length][];
        // A loader plans an epoch from the counts alone, in memory that grows with them.
        foreach (var batch in Enumerable.Range(0, batches.Length).Where(at => batches[at].Records > PlausibleRows))
        {
            using var stored = new Stored(this, batch);
            stored.RequireCount();
        }
    }

    private protected override int BatchRows => int.MaxValue;

    private string ManifestPath => folder + Manifest.Suffix;

    private string SidePath => folder + Manifest.Side;

    /// <summary>Opens an export, and has an Arrow library read its side columns.</summary>
    /// <param name="open">Opens <c>FOLDER.extras.arrow</c>, if that is needed.</param>
    public static TorchSharpExport Open(string folder, Func<string, IArrowFile> open) => new(folder, path =>
    {
        var file = open(path);
        var schema = ArrowField.Import(file.ExportSchema);
        var columns = schema.Columns();
        return (columns, batch => new ArrowRecordBatch(columns, new(schema, at => file.ExportBatch(batch, at))));
    });

    internal override StoredBatch Open(int batch) => new Stored(this, batch);

    private static (Column[], RecordEncoding) Layout(ListedColumn[] listed, RecordEncoding? encoding)
    {
        if (listed.Any(entry => entry == null) || listed.Take(Column.Core).Any(entry => entry.Side))
        {
            throw new InvalidDataException("expected a list of columns, with the first three in the folder");
        }
        var columns = Array.ConvertAll(listed, entry => entry.ToColumn());
        Column.RequireCanonical(columns);
        return (columns, (encoding ?? RecordEncoding.Raw).AsRead(columns));
    }

    private static (long, DateTime) StampOf(string path) =>
        new FileInfo(path) is { Exists: true } file ? (file.Length, file.LastWriteTimeUtc) : default;

    /// <summary>A new export in this place has its own checksums, so they would not show the change.</summary>
    private void RequireUnchanged()
    {
        if (StampOf(ManifestPath) != manifestStamp)
        {
            throw new InvalidDataException($"{folder}: it has changed since it was opened; open it again");
        }
    }

    private StoredBatch OpenSide(int batch)
    {
        if (openSide == null)
        {
            if (!File.Exists(SidePath))
            {
                throw new FileNotFoundException(
                    $"{SidePath} is missing, which has the columns "
                    + $"{string.Join(", ", sideColumns.Select(x => x.Name))}; copy it along with the folder");
            }
            var (columns, open) = describeSide(SidePath);
            openSide = columns.SequenceEqual(sideColumns) ? open : throw SideMismatch();
        }
        var side = openSide(batch);
        if (side?.Count != batches[batch].Records)
        {
            side?.Dispose();
            throw SideMismatch();
        }
        return side;
    }

    private static InvalidDataException SideMismatch() => new("it does not match the manifest");

    private sealed class Stored(TorchSharpExport export, int batch)
        : StoredBatch(export.Columns, export.batches[batch].Records)
    {
        private readonly Dictionary<string, string> paths = export.batches[batch].Paths(export.folder);
        private readonly List<ExportedColumn> opened = [];
        private readonly TraceReader trace =
            new(export.folder, export.Columns.Count, export.Start(batch), export.batches[batch].Records);

        private StoredBatch? side;

        public void RequireCount()
        {
            var path = PathOf("outcome");
            Files.NameInErrors(
                path, () => Limits.Require(Count, new FileInfo(path).Length, "records, by the file's size"));
        }

        public override void Dispose()
        {
            side?.Dispose();
            opened.ForEach(column => column.Dispose());
            opened.Clear();
        }

        protected override IColumnReader Open(int index)
        {
            try
            {
                var reader = Read(Columns[index]);
                var verified = export.verified[batch] ??= new bool[Columns.Count];
                verified[index] = verified[index] || (export.Checksums && trace.Verify(Columns[index], index, reader));
                return reader;
            }
            finally
            {
                // A replacement also explains any failure above.
                export.RequireUnchanged();
            }
        }

        private IColumnReader Read(Column column)
        {
            if (Array.FindIndex(export.sideColumns, x => x.Name == column.Name) is >= 0 and var place)
            {
                return Files.NameInErrors(export.SidePath, () => (side ??= export.OpenSide(batch))[place]);
            }
            opened.Add(new ExportedColumn(column, PathOf(column.Name), MaskOf(column), export.Start(batch), Count));
            return opened[^1];
        }

        private string? MaskOf(Column column) => column.Name == "outcome"
            ? PathOf("outcome_mask")
            : column.IsScalar ? paths.GetValueOrDefault($"{column.Name}_mask") : null;

        private string PathOf(string tensor) => paths.GetValueOrDefault(tensor) ?? throw new InvalidDataException(
            $"{export.ManifestPath}: batch {batch} lists no file of {tensor}; export again");
    }
}
