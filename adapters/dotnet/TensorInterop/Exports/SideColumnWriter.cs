using static TensorInterop.FlatBuffer;

namespace TensorInterop;

/// <summary>
/// Writes the columns that TorchSharp has no room for as an uncompressed Arrow IPC file. The tables and their
/// numbers are those of Arrow's <c>Schema.fbs</c>, <c>Message.fbs</c> and <c>File.fbs</c>.
/// </summary>
internal sealed class SideColumnWriter : IDisposable
{
    private const long Version5 = 4, SchemaMessage = 1, BatchMessage = 3;
    private const long Int = 2, FloatingPoint = 3, Binary = 4, Utf8 = 5, Bool = 6, FixedSizeList = 16;
    private const int Continuation = -1;

    private readonly BinaryWriter file;
    private readonly Table schema;
    private readonly List<long[]> blocks = [];

    public SideColumnWriter(string path, IEnumerable<Column> columns)
    {
        schema = new Table(null, columns.Select(Field).ToArray());
        file = new BinaryWriter(File.Create(path));
        file.Write("ARROW1\0\0"u8);
        WriteMessage(SchemaMessage, schema, 0);
    }

    public void Write(IReadOnlyList<ExtraColumn> batch)
    {
        var arrays =
            batch.Select(ArrowBuffers.Of).SelectMany(x => x.Items == null ? [x] : new[] { x, x.Items }).ToList();
        var buffers = arrays.SelectMany(array => array.Buffers).ToList();
        var (places, body) = (new List<long[]>(), 0L);
        foreach (var buffer in buffers)
        {
            places.Add([body, buffer.Length]);
            body += buffer.Length + Padding(buffer);
        }
        var nodes = arrays.ConvertAll<long[]>(array => [array.Length, array.Nulls]);
        var start = file.BaseStream.Position;
        WriteMessage(BatchMessage, new((long)batch[0].Rows.Count, new Structs(nodes), new Structs(places)), body);
        blocks.Add([start, file.BaseStream.Position - start, body]);
        foreach (var buffer in buffers)
        {
            file.Write(buffer);
            file.Write(new byte[Padding(buffer)]);
        }
    }

    public void Finish()
    {
        file.Write(Continuation);
        file.Write(0);
        var footer = Encode(new(Version5, schema, new Structs([]), new Structs(blocks)));
        file.Write(footer);
        file.Write(footer.Length);
        file.Write("ARROW1"u8);
        file.Close();
    }

    public void Dispose() => file.Dispose();

    private static int Padding(byte[] buffer) => -buffer.Length & 7;

    private static Table Field(Column column)
    {
        long width = column.DType.Width();
        var (kind, type) = column switch
        {
            { IsScalar: false } => (FixedSizeList, new Table((long)column.Size)),
            { DType: DType.Bool } => (Bool, new()),
            { DType: DType.String } => (Utf8, new()),
            { DType: DType.Binary } => (Binary, new()),
            { DType: >= DType.Float16 } => (FloatingPoint, new(long.Log2(width) - 1)),
            _ => (Int, new(8 * width, column.DType < DType.UInt8 ? 1L : 0L)),
        };
        Table[] children = column.IsScalar ? [] : [Field(new("item", column.DType, []))];
        Table[] metadata = [.. ArrowField.MetadataOf(column).Select(pair => new Table(pair.Key, pair.Value))];
        return new(column.Name, column.IsScalar ? 1L : 0L, kind, type, null, children, metadata);
    }

    private void WriteMessage(long kind, Table header, long body)
    {
        var message = Encode(new(Version5, kind, header, body));
        file.Write(Continuation);
        file.Write(message.Length);
        file.Write(message);
    }
}
