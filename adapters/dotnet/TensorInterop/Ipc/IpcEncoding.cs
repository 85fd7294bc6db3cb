using static TensorInterop.FlatBuffer;

namespace TensorInterop;

/// <summary>
/// Uncompressed Arrow messages. The tables and their numbers are those of <c>Schema.fbs</c> and <c>Message.fbs</c>.
/// </summary>
internal static class IpcEncoding
{
    public const long Version5 = 4;
    public const int Continuation = -1;

    private const long SchemaKind = 1, BatchKind = 3;
    private const long Int = 2, FloatingPoint = 3, Binary = 4, Utf8 = 5, Bool = 6, FixedSizeList = 16;

    public static Table Schema(IEnumerable<Column> columns, Dictionary<string, string>? metadata = null) =>
        new(null, columns.Select(Field).ToArray(), metadata == null ? null : Pairs(metadata));

    public static byte[] SchemaMessage(Table schema) => Message(SchemaKind, schema, 0);

    /// <summary>The whole message, and how many of its bytes are its body.</summary>
    public static (byte[] Bytes, long Body) BatchMessage(IReadOnlyList<ExtraColumn> batch)
    {
        var arrays =
            batch.Select(ArrowBuffers.Of).SelectMany(x => x.Items == null ? [x] : new[] { x, x.Items }).ToList();
        var buffers = arrays.SelectMany(array => array.Buffers).ToList();
        var (places, body) = (new List<long[]>(), 0L);
        foreach (var buffer in buffers)
        {
            places.Add([body, buffer.Length]);
            body += (buffer.Length + 7L) & ~7;
        }
        var nodes = arrays.ConvertAll<long[]>(array => [array.Length, array.Nulls]);
        var message = Message(BatchKind, new((long)batch[0].Rows.Count, new Structs(nodes), new Structs(places)), body);
        foreach (var (buffer, place) in buffers.Zip(places))
        {
            buffer.CopyTo(message, message.Length - body + place[0]);
        }
        return (message, body);
    }

    private static Table[] Pairs(Dictionary<string, string> metadata) =>
        [.. metadata.Select(pair => new Table(pair.Key, pair.Value))];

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
        var metadata = Pairs(ArrowField.MetadataOf(column));
        return new(column.Name, column.IsScalar ? 1L : 0L, kind, type, null, children, metadata);
    }

    /// <summary>With zeros for its body.</summary>
    private static byte[] Message(long kind, Table header, long body)
    {
        var encoded = Encode(new(Version5, kind, header, body));
        var size = 8 + encoded.Length + body;
        var message = size <= Array.MaxLength
            ? new byte[size]
            : throw new ArgumentException($"expected a batch of under 2 GiB, found {size} bytes; write fewer records");
        BitConverter.TryWriteBytes(message, Continuation);
        BitConverter.TryWriteBytes(message.AsSpan(sizeof(int)), encoded.Length);
        encoded.CopyTo(message, 8);
        return message;
    }
}
