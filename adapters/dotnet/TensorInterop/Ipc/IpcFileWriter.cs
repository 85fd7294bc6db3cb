using static TensorInterop.FlatBuffer;

namespace TensorInterop;

/// <summary>Writes an uncompressed Arrow IPC file.</summary>
internal sealed class IpcFileWriter : IDisposable
{
    private readonly BinaryWriter file;
    private readonly Table schema;
    private readonly List<long[]> blocks = [];

    public IpcFileWriter(string path, IEnumerable<Column> columns, Dictionary<string, string>? metadata = null)
    {
        schema = IpcEncoding.Schema(columns, metadata);
        file = new BinaryWriter(File.Create(path));
        file.Write("ARROW1\0\0"u8);
        file.Write(IpcEncoding.SchemaMessage(schema));
    }

    public void Write(IReadOnlyList<ExtraColumn> batch)
    {
        var (message, body) = IpcEncoding.BatchMessage(batch);
        blocks.Add([file.BaseStream.Position, message.Length - body, body]);
        file.Write(message);
    }

    public void Finish(bool sync = false)
    {
        file.Write(IpcEncoding.Continuation);
        file.Write(0);
        var footer = Encode(new(IpcEncoding.Version5, schema, new Structs([]), new Structs(blocks)));
        file.Write(footer);
        file.Write(footer.Length);
        file.Write("ARROW1"u8);
        ((FileStream)file.BaseStream).Flush(sync);
        file.Close();
    }

    public void Dispose() => file.Dispose();
}
