using System.Runtime.InteropServices;

namespace TensorInterop;

/// <summary><c>buffer.arrow</c>, which makes a folder a replay buffer: <c>schemas/buffer.md</c>.</summary>
internal sealed record BufferHeader(Column[] Columns, RecordEncoding Encoding)
{
    public const string Name = "buffer.arrow";

    /// <summary>From the narrowest to the widest, as an index numbers them.</summary>
    public static readonly DType[] PlaneTypes = [DType.Bool, DType.UInt8, DType.Float32];

    public static bool IsIn(string folder) => File.Exists(Path.Join(folder, Name));

    public static BufferHeader Read(string folder) => Files.NameInErrors(Path.Join(folder, Name), () =>
    {
        var (columns, encoding) = ArrowRecords.Describe(IpcFile.Open(Path.Join(folder, Name)).Schema, "buffer");
        return new BufferHeader(columns, encoding);
    });

    /// <summary>The folder's header, which is this one unless another writer was first.</summary>
    public BufferHeader Join(string folder)
    {
        Directory.CreateDirectory(folder);
        if (ArrowShards.Listed(folder).Any() && !IsIn(folder))
        {
            throw new IOException(
                $"{folder}: it has Arrow files but is no replay buffer; run `interop buffer` on it, or choose another");
        }
        if (!IsIn(folder))
        {
            Create(Path.Join(folder, $".{Guid.NewGuid():N}.partial"), Path.Join(folder, Name));
        }
        return Read(folder);
    }

    public Column[] WithPlanes(DType dtype) => [Columns[0] with { DType = dtype }, .. Columns[1..]];

    public override string ToString() => $"{string.Join<Column>(", ", Columns)} in the encoding {Encoding}";

    [DllImport("libc", EntryPoint = "link")]
    private static extern int Link(string existing, string name);

    private void Create(string draft, string path)
    {
        var metadata = Encoding.Metadata();
        (metadata["interop.kind"], metadata["interop.version"]) = ("buffer", "2");
        try
        {
            using (var file = new IpcFileWriter(draft, Columns, metadata))
            {
                file.Finish(sync: true);
            }
            // Except on Windows, File.Move looks first and then renames, so it could replace another writer's file.
            if (OperatingSystem.IsWindows() || Link(draft, path) != 0)
            {
                File.Move(draft, path, overwrite: false);
            }
        }
        catch (IOException) when (File.Exists(path))
        {
            // Another writer was first.
        }
        finally
        {
            File.Delete(draft);
        }
    }
}
