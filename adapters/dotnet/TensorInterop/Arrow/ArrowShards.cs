using System.Text.RegularExpressions;

namespace TensorInterop;

/// <summary>The batches of one Arrow file or a folder of shards, of records or of examples.</summary>
internal static class ArrowShards
{
    /// <param name="describe">Gives a schema's columns and what they mean, on which all shards must agree.</param>
    /// <param name="title">Words for a meaning.</param>
    public static (Column[] Columns, T Meaning, List<ArrowPart> Parts) Read<T>(
        string path, Func<string, IArrowFile> open, Func<ArrowField, (Column[], T)> describe, Func<T, string> title)
    {
        (Column[] Columns, T Meaning)? layout = null;
        var (schemas, parts) = (new Dictionary<(int, bool), ArrowField>(), new List<ArrowPart>());
        foreach (var name in Listed(path))
        {
            var (file, schema, (ownColumns, ownMeaning), counts) = Files.NameInErrors(name, () =>
            {
                var file = open(name);
                var schema = ArrowField.Import(file.ExportSchema);
                return (file, schema, describe(schema), ArrowBatch.Counts(file));
            });
            var (columns, meaning) = layout ??= (ownColumns, ownMeaning);
            if (!ownColumns.SequenceEqual(columns) || !Equals(ownMeaning, meaning))
            {
                throw new InvalidDataException(
                    $"{name}: it has {string.Join<Column>(", ", ownColumns)} {title(ownMeaning)}, but the shards "
                    + $"before it have {string.Join<Column>(", ", columns)} {title(meaning)}; "
                    + "join them with `interop convert`");
            }
            // Shards differ in no more than this, so thousands share a schema or two.
            var form = (schema.IndexOf(Column.Checksum), schema.HasScaledPlanes);
            schemas.TryAdd(form, schema);
            schema = schemas[form];
            long first = 0;
            foreach (var (count, index) in counts.Select((count, index) => (count, index)).Where(x => x.count > 0))
            {
                parts.Add(new(name, count, first, () => new(columns, ArrowBatch.Of(file, schema, index, count))));
                first += count;
            }
        }
        var found = layout ?? throw new FileNotFoundException($"{path}: found no .arrow files in it");
        return (found.Columns, found.Meaning, parts);
    }

    public static IEnumerable<string> Listed(string path) => Directory.Exists(path) ? Shards(path) : [path];

    public static bool IsShard(string path) =>
        path.EndsWith(".arrow", StringComparison.Ordinal) && !Path.GetFileName(path).StartsWith('.');

    private static IEnumerable<string> Shards(string folder) => Directory.GetFiles(folder)
        .Where(IsShard)
        .OrderBy(NaturalKey, StringComparer.Ordinal)
        .ThenBy(path => path, StringComparer.Ordinal);

    /// <summary>A run of digits sorts before any character, and by its value. No name has over 255.</summary>
    private static string NaturalKey(string path) =>
        Regex.Replace(Path.GetFileName(path), "[0-9]+", digits => '\0' + digits.Value.PadLeft(255, '0'));
}

/// <summary>Consecutive rows of a dataset that are read together.</summary>
internal interface IPart
{
    int Count { get; }

    StoredBatch Open(bool checksums);
}

/// <summary>One Arrow batch, whose checksums are compared once.</summary>
/// <param name="first">The number by which errors call its first record.</param>
internal sealed class ArrowPart(string name, int count, long first, Func<ArrowRecordBatch> read) : IPart
{
    private bool isVerified;

    public int Count => count;

    public StoredBatch Open(bool checksums) => Files.NameInErrors(name, () =>
    {
        var stored = read();
        try
        {
            if (checksums && !isVerified)
            {
                stored.Verify(first);
                isVerified = true;
            }
            return stored;
        }
        catch
        {
            stored.Dispose();
            throw;
        }
    });
}
