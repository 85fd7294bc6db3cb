namespace TensorInterop;

/// <summary>Canonical records in one Arrow file, a folder of shards, or a replay buffer as it is now.</summary>
/// <example><code>var loader = new Loader(new ArrowDataset("games.arrow"), batchSize: 256);</code></example>
public sealed class ArrowDataset : RecordDataset
{
    private readonly IReadOnlyList<IPart> parts;
    private readonly string? folder;
    private readonly BufferContents? buffer;

    public ArrowDataset(string path) : this(path, IpcFile.Open)
    {
    }

    /// <param name="open">Opens one file with an Arrow library. A replay buffer is read without it.</param>
    public ArrowDataset(string path, Func<string, IArrowFile> open)
    {
        folder = Directory.Exists(path) ? Files.Resolve(path) : null;
        if (folder != null && BufferHeader.IsIn(folder))
        {
            parts = Describe(buffer = BufferContents.Read(folder, all => all));
            return;
        }
        (var columns, var encoding, parts) =
            ArrowShards.Read(path, open, schema => ArrowRecords.Describe(schema), x => $"in the {x.Title} encoding");
        Describe(columns, encoding, parts.Select(part => part.Count));
    }

    internal ArrowDataset(BufferContents contents)
    {
        (folder, buffer) = (contents.Folder, contents);
        parts = Describe(contents);
    }

    /// <summary>Null unless this is a replay buffer.</summary>
    internal BufferContents? Buffer => buffer;

    private protected override int BatchRows => ArrowRecords.BatchRows;

    /// <summary>The records of a replay buffer that were written last, or all if there are fewer.</summary>
    public ArrowDataset Newest(long count)
    {
        ArgumentOutOfRangeException.ThrowIfNegative(count);
        return buffer != null
            ? new(buffer with { Writes = BufferView.Newest(buffer.Writes, count) }) { Checksums = Checksums }
            : throw new InvalidOperationException(
                "only a replay buffer knows when its records were written; write them with a BufferWriter");
    }

    internal override StoredBatch Open(int batch) => parts[batch].Open(Checksums);

    internal override bool WouldInclude(string path) =>
        ArrowShards.IsShard(path) && Files.Resolve(Path.GetDirectoryName(path)!) == folder;

    private List<IPart> Describe(BufferContents contents)
    {
        var found = contents.Parts();
        Describe(contents.Columns, contents.Header.Encoding, found.Select(part => part.Count));
        return found;
    }
}
