using System.Text.RegularExpressions;

namespace TensorInterop;

/// <summary>Canonical records in one Arrow file or a folder of shards.</summary>
public sealed class ArrowDataset : RecordDataset
{
    private readonly List<Part> parts = [];
    private readonly string? folder;

    /// <param name="open">Opens one file with an Arrow library.</param>
    public ArrowDataset(string path, Func<string, IArrowFile> open)
    {
        (Column[] Columns, RecordEncoding Encoding)? layout = null;
        var schemas = new Dictionary<int, ArrowField>();
        folder = Directory.Exists(path) ? Files.Resolve(path) : null;
        foreach (var name in folder == null ? [path] : Shards(path))
        {
            var (file, schema, own, counts) = Files.NameInErrors(name, () =>
            {
                var file = open(name);
                var schema = ArrowField.Import(file.ExportSchema);
                return (file, schema, ArrowRecords.Describe(schema), ArrowBatch.Counts(file));
            });
            var (columns, encoding) = layout ??= own;
            if (!own.Columns.SequenceEqual(columns) || own.Encoding != encoding)
            {
                throw new InvalidDataException(
                    $"{name}: it has {Summary(own.Columns, own.Encoding)}, but the shards before it have "
                    + $"{Summary(columns, encoding)}; join them with `interop convert`");
            }
            // Shards differ at most in where their checksums are, so thousands share a schema or two.
            schemas.TryAdd(schema.IndexOf(Column.Checksum), schema);
            schema = schemas[schema.IndexOf(Column.Checksum)];
            for (var (index, first) = (0, 0L); index < counts.Length; first += counts[index++])
            {
                parts.Add(new Part(name, file, schema, index, first, counts[index]));
            }
        }
        var found = layout ?? throw new FileNotFoundException($"{path}: found no .arrow files in it");
        parts.RemoveAll(part => part.Count == 0);
        Describe(found.Columns, found.Encoding, parts.Select(part => part.Count));
    }

    private protected override int BatchRows => ArrowRecords.BatchRows;

    internal override StoredBatch Open(int batch) => Files.NameInErrors(parts[batch].Name, () =>
    {
        var part = parts[batch];
        var stored = new ArrowRecordBatch(Columns, ArrowBatch.Of(part.File, part.Schema, part.Index, part.Count));
        try
        {
            if (Checksums && !part.IsVerified)
            {
                stored.Verify(part.First);
                part.IsVerified = true;
            }
            return stored;
        }
        catch
        {
            stored.Dispose();
            throw;
        }
    });

    internal override bool WouldInclude(string path) =>
        IsShard(path) && Files.Resolve(Path.GetDirectoryName(path)!) == folder;

    private static bool IsShard(string path) =>
        path.EndsWith(".arrow", StringComparison.Ordinal) && !Path.GetFileName(path).StartsWith('.');

    private static string Summary(Column[] columns, RecordEncoding encoding) =>
        $"{string.Join<Column>(", ", columns)} in the {encoding.Title} encoding";

    private static IEnumerable<string> Shards(string folder) => Directory.GetFiles(folder)
        .Where(IsShard)
        .OrderBy(NaturalKey, StringComparer.Ordinal)
        .ThenBy(path => path, StringComparer.Ordinal);

    /// <summary>A run of digits sorts before any character, and by its value. No name has over 255.</summary>
    private static string NaturalKey(string path) =>
        Regex.Replace(Path.GetFileName(path), "[0-9]+", digits => '\0' + digits.Value.PadLeft(255, '0'));

    private sealed record Part(string Name, IArrowFile File, ArrowField Schema, int Index, long First, int Count)
    {
        public bool IsVerified { get; set; }
    }
}
