namespace TensorInterop;

/// <summary>The records of a <c>torchsharp</c> export, read without TorchSharp.</summary>
public sealed class TorchSharpExport : RecordDataset
{
    /// <summary>The most records that a batch is believed to have without a look at its files.</summary>
    private const int PlausibleRows = 1 << 16;

    private readonly string folder;
    private readonly ListedBatch[] batches;
    private readonly ListedColumn[] listed;
    private readonly Func<int, ArrowBatch?>? readSide;
    private readonly int[] places;
    private readonly bool[]?[] sound;

    /// <param name="side">
    /// The batches of <c>FOLDER.extras.arrow</c>, if there is such a file. Without them its columns are left out.
    /// </param>
    public TorchSharpExport(string folder, ArrowStream? side = null)
        : this(folder, side?.Schema, side == null ? null : InOrder(side))
    {
    }

    private TorchSharpExport(string folder, ArrowField? sideSchema, Func<int, ArrowBatch?>? readSide)
    {
        this.folder = Files.Resolve(folder);
        this.readSide = readSide;
        var manifest = Manifest.Read(this.folder, "records");
        (batches, listed) = (manifest.Batches, manifest.Columns ?? []);
        var encoding = manifest.Encoding ?? RecordEncoding.Raw;
        places = Files.NameInErrors(this.folder + Manifest.Suffix, () => Places(encoding));
        Describe([.. places.Select(at => listed[at].ToColumn())], encoding, batches.Select(batch => batch.Records));
        var side = Files.NameInErrors(this.folder + Manifest.Side, () => sideSchema?.Columns());
        if (side?.SequenceEqual(listed.Where(x => x.Side).Select(x => x.ToColumn())) == false)
        {
            throw SideMismatch();
        }
        sound = new bool[batches.Length][];
        // A loader plans an epoch from the counts alone, in memory that grows with them.
        foreach (var batch in Enumerable.Range(0, batches.Length).Where(at => batches[at].Records > PlausibleRows))
        {
            using var stored = new Stored(this, batch);
            stored.RequireCount();
        }
    }

    private protected override int BatchRows => int.MaxValue;

    /// <summary>Opens an export with all its columns.</summary>
    /// <param name="open">Opens <c>FOLDER.extras.arrow</c> with an Arrow library, if the export needs it.</param>
    public static TorchSharpExport Open(string folder, Func<string, IArrowFile> open)
    {
        var plain = new TorchSharpExport(folder);
        if (!plain.listed.Any(column => column.Side))
        {
            return plain;
        }
        var path = plain.folder + Manifest.Side;
        var file = Files.NameInErrors(path, () => open(path));
        var schema = Files.NameInErrors(path, () => ArrowField.Import(file.ExportSchema));
        return new(folder, schema, batch => new ArrowBatch(schema, at => file.ExportBatch(batch, at)));
    }

    internal override StoredBatch Open(int batch) => new Stored(this, batch);

    private static Func<int, ArrowBatch?> InOrder(ArrowStream stream)
    {
        var next = 0;
        return batch => batch == next++
            ? stream.Next()
            : throw new InvalidOperationException(
                "a stream gives its columns once and in order; use TorchSharpExport.Open");
    }

    private InvalidDataException SideMismatch() => new($"{folder}{Manifest.Side}: it does not match the manifest");

    /// <summary>Where the columns that can be read stand among those listed.</summary>
    private int[] Places(RecordEncoding encoding)
    {
        if (listed.Any(entry => entry == null) || listed.Take(Column.Core).Any(entry => entry.Side))
        {
            throw new InvalidDataException("expected a list of columns, with the first three in the folder");
        }
        Column.RequireCanonical(Array.ConvertAll(listed, entry => entry.ToColumn()), encoding);
        return [.. Enumerable.Range(0, listed.Length).Where(at => !listed[at].Side || readSide != null)];
    }

    private sealed class Stored(TorchSharpExport export, int batch)
        : StoredBatch(export.Columns, export.batches[batch].Records)
    {
        private readonly Dictionary<string, string> paths = export.batches[batch].Paths(export.folder);
        private readonly List<ExportedColumn> opened = [];
        private readonly TraceReader trace =
            new(export.folder, export.listed.Length, export.Start(batch), export.batches[batch].Records);

        private ArrowBatch? side;

        public void RequireCount()
        {
            var path = PathOf("outcome");
            Files.NameInErrors(path, () => Limits.Require(Count, new FileInfo(path).Length, "records, by the file's size"));
        }

        public override void Dispose()
        {
            side?.Dispose();
            opened.ForEach(column => column.Dispose());
            opened.Clear();
        }

        protected override IColumnReader Open(int index)
        {
            var (column, place) = (Columns[index], export.places[index]);
            IColumnReader reader;
            if (export.listed[place].Side)
            {
                var path = export.folder + Manifest.Side;
                side ??= Files.NameInErrors(path, () => export.readSide!(batch));
                reader = side?.Rows == Count
                    ? Files.NameInErrors(path, () => side.Vector(column))
                    : throw export.SideMismatch();
            }
            else
            {
                opened.Add(new ExportedColumn(column, PathOf(column.Name), MaskOf(column), export.Start(batch), Count));
                reader = opened[^1];
            }
            var sound = export.sound[batch] ??= new bool[Columns.Count];
            sound[index] = sound[index] || (export.Checksums && trace.Verify(column, place, reader));
            return reader;
        }

        private string? MaskOf(Column column) => column.Name == "outcome"
            ? PathOf("outcome_mask")
            : column.IsScalar ? paths.GetValueOrDefault($"{column.Name}_mask") : null;

        private string PathOf(string tensor) => paths.GetValueOrDefault(tensor) ?? throw new InvalidDataException(
            $"{export.folder}{Manifest.Suffix}: batch {batch} lists no file of {tensor}; export again");
    }
}
