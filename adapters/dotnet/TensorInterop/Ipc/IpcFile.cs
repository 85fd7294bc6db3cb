namespace TensorInterop;

/// <summary>An Arrow IPC file, read with no package. It is opened anew for each batch, so nothing stays open.</summary>
internal sealed class IpcFile : IArrowFile
{
    private readonly string path;
    private readonly (long, DateTime) stamp;
    private readonly ArrowBlock[] blocks;

    private IpcFile(string path)
    {
        using var file = File.OpenRead(path);
        (this.path, stamp) = (Path.GetFullPath(path), StampOf(file));
        var footer = new ArrowFooter(file);
        (Schema, blocks) = (footer.Schema(), footer.Blocks().ToArray());
        // Nobody will ask for an empty batch, so damage that makes one seem empty must be found now.
        if (blocks.Any(block => block is { Rows: 0, Nodes: [(not 0, _), ..] }))
        {
            throw new FormatException("a batch without rows has values");
        }
    }

    public ArrowField Schema { get; }

    public static IpcFile Open(string path) => new(path);

    public int[] CountRows() => Array.ConvertAll(blocks, block => block.Rows);

    public void ExportSchema(nint address) => ArrowExport.Schema(Schema, address);

    public void ExportBatch(int batch, nint address)
    {
        using var file = File.OpenRead(path);
        if (StampOf(file) != stamp)
        {
            throw new InvalidDataException("it has changed since it was opened; open it again");
        }
        ArrowExport.Batch(Schema, blocks[batch], file, address);
    }

    private static (long, DateTime) StampOf(FileStream file) =>
        (file.Length, File.GetLastWriteTimeUtc(file.SafeFileHandle));
}
