using System.IO.MemoryMappedFiles;
using System.Runtime.InteropServices;

namespace TensorInterop;

/// <summary>One Arrow stream of a replay buffer. Once it is held, deleting its file does no harm.</summary>
internal sealed class Segment(string path, BufferHeader header)
{
    public const FileShare Shared = FileShare.ReadWrite | FileShare.Delete;

    private const int MostCopied = 1 << 16;

    private Stream? held;
    private (ArrowField Schema, Column[] Columns)? layout;

    public string Name => path;

    /// <exception cref="FileNotFoundException">It was merged or retired.</exception>
    public IEnumerable<BufferWrite> ReadIndex()
    {
        var indexPath = Path.ChangeExtension(path, ".index");
        using var index = new FileStream(indexPath, FileMode.Open, FileAccess.Read, Shared, bufferSize: 0);
        var bytes = Files.NameInErrors(
            indexPath, () => new byte[Limits.Require(index.Length, Limits.ManifestBytes, "bytes in an index")]);
        index.ReadExactly(bytes);
        var entries = MemoryMarshal.Cast<byte, IndexEntry>(bytes.AsSpan()).ToArray();
        var size = new FileInfo(path).Length;
        var sound = entries.TakeWhile(entry => entry.IsSound(size)).ToList();
        var isWhole = Path.GetFileName(path).StartsWith("log-", StringComparison.Ordinal)
            ? !entries.Skip(sound.Count).Any(entry => entry.IsSound(size))
            : sound.Count * IndexEntry.Bytes == bytes.Length;
        return isWhole ? sound.Select(entry => new BufferWrite(entry, this)) : throw new InvalidDataException(
            $"{indexPath}: entry {sound.Count} (counting from 0) is damaged, or its segment is cut short; "
            + "restore both, or delete both to go on without their records");
    }

    /// <exception cref="FileNotFoundException">It was merged or retired.</exception>
    public void Hold()
    {
        using var file = new FileStream(path, FileMode.Open, FileAccess.Read, Shared, bufferSize: 0);
        if (file.Length is <= MostCopied and var size)
        {
            held = new MemoryStream(new BinaryReader(file).ReadBytes((int)size));
            return;
        }
        using var map = MemoryMappedFile.CreateFromFile(
            file, null, 0, MemoryMappedFileAccess.Read, HandleInheritability.None, leaveOpen: true);
        held = map.CreateViewStream(0, 0, MemoryMappedFileAccess.Read);
    }

    /// <summary>The batch that holds a write, which must have at least so many rows.</summary>
    public ArrowRecordBatch Read(IndexEntry entry, int rows)
    {
        lock (held!)
        {
            var (schema, columns) = layout ??= ReadLayout();
            var block = new ArrowMessages(new(held), entry.Position + entry.Size).Block(entry.Position);
            return block.Rows >= rows && columns[0].DType == BufferHeader.PlaneTypes[entry.Planes]
                ? new(columns, new(schema, address => ArrowExport.Batch(schema, block, held, address)))
                : throw new FormatException($"the batch at byte {entry.Position} is not the one in its index");
        }
    }

    private (ArrowField, Column[]) ReadLayout()
    {
        var start = ArrowShards.IsShard(path) ? ArrowFooter.FirstMessage : 0;
        var schema = new ArrowMessages(new(held!), held!.Length).Schema(start);
        var (columns, encoding) = ArrowRecords.Describe(schema);
        return columns.SequenceEqual(header.WithPlanes(columns[0].DType)) && encoding == header.Encoding
            ? (schema, columns)
            : throw new InvalidDataException(
                $"expected {header}, found {new BufferHeader(columns, encoding)}; move it out of the buffer");
    }
}
