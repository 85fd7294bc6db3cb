namespace TensorInterop;

/// <summary>The records of a <c>torchsharp</c> export, read without TorchSharp.</summary>
public sealed class TorchSharpExport : RecordDataset
{
    private readonly string folder;
    private readonly ListedBatch[] batches;
    private readonly ListedColumn[] listed;
    private readonly Func<int, ArrowBatch?>? readSide;
    private readonly bool[,] sound;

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
        (batches, listed) = (manifest.Batches, [.. manifest.Columns?.OfType<ListedColumn>() ?? []]);
        Column[] columns =
            [.. listed.Where(entry => !entry.Side || readSide != null).Select(entry => entry.ToColumn())];
        Describe(columns, manifest.Encoding ?? RecordEncoding.Raw, batches.Select(batch => batch.Records));
        var fault = Count == manifest.Records && batches.All(batch => batch.Records > 0)
            ? Column.Fault(columns)
            : $"it states {manifest.Records} records, but its batches hold {Count}, or one is empty";
        if (fault != null)
        {
            throw new InvalidDataException($"{this.folder}{Manifest.Suffix}: {fault}");
        }
        if (sideSchema?.Columns().SequenceEqual(listed.Where(x => x.Side).Select(x => x.ToColumn())) == false)
        {
            throw SideMismatch();
        }
        sound = new bool[batches.Length, columns.Length];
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
        var file = Files.Blaming(path, () => open(path));
        var schema = ArrowField.Import(file.ExportSchema);
        return new(folder, schema, batch =>
            Files.Blaming(path, () => new ArrowBatch(schema, at => file.ExportBatch(batch, at))));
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

    /// <summary>Compares one column of a batch with the trace, which an export need not have.</summary>
    private void Verify(int batch, int index, IColumnReader reader)
    {
        var (path, column, count) = (folder + Manifest.Trace, Columns[index], batches[batch].Records);
        if (!Checksums || sound[batch, index] || !File.Exists(path))
        {
            return;
        }
        var trace = Files.Blaming(path, () =>
        {
            using var file = File.OpenRead(path);
            var bytes = new byte[checked(count * listed.Length * sizeof(uint))];
            file.Position = Start(batch) * listed.Length * sizeof(uint);
            file.ReadExactly(bytes);
            return bytes;
        });
        var place = Array.FindIndex(listed, entry => entry.Name == column.Name);
        for (var row = 0; row < count; row++)
        {
            var stored = BitConverter.ToUInt32(trace, (row * listed.Length + place) * sizeof(uint));
            if (stored != Cells.Crc(column, reader.TryRead(row, out var value), value))
            {
                throw new InvalidDataException(
                    $"{folder}: record {Start(batch) + row} (counting from 0): its {column.Name} has changed since it "
                    + $"was exported. Export again, or to accept the change, delete {Path.GetFileName(path)}");
            }
        }
        sound[batch, index] = true;
    }

    private sealed class Stored(TorchSharpExport export, int batch)
        : StoredBatch(export.Columns, export.batches[batch].Records)
    {
        private readonly Dictionary<string, string> paths = export.batches[batch].Paths(export.folder);
        private readonly List<ExportedColumn> opened = [];
        private ArrowBatch? side;

        public override void Dispose()
        {
            side?.Dispose();
            opened.ForEach(column => column.Dispose());
            opened.Clear();
        }

        protected override IColumnReader Open(int index)
        {
            var column = Columns[index];
            IColumnReader reader;
            if (export.listed.Any(entry => entry.Side && entry.Name == column.Name))
            {
                side ??= export.readSide!(batch);
                reader = side?.Rows == Count ? side.Vector(column) : throw export.SideMismatch();
            }
            else
            {
                opened.Add(new ExportedColumn(column, PathOf(column.Name), MaskOf(column), export.Start(batch), Count));
                reader = opened[^1];
            }
            export.Verify(batch, index, reader);
            return reader;
        }

        private string? MaskOf(Column column) => column.Name == "outcome"
            ? PathOf("outcome_mask")
            : column.IsScalar ? paths.GetValueOrDefault($"{column.Name}_mask") : null;

        private string PathOf(string tensor) => paths.GetValueOrDefault(tensor) ?? throw new InvalidDataException(
            $"{export.folder}{Manifest.Suffix}: batch {batch} lists no file of {tensor}; export again");
    }
}
