namespace TensorInterop;

/// <summary>Reads and checks the messages of an Arrow stream that lie before <paramref name="end"/>.</summary>
internal sealed class ArrowMessages(BinaryReader file, long end)
{
    // The numbers in Arrow's Message.fbs.
    private const int MessageType = 1, MessageHeader = 2, MessageBody = 3, SchemaMessage = 1, BatchMessage = 3;
    private const int BatchLength = 0, BatchNodes = 1, BatchBuffers = 2, BatchCompression = 3, BatchVariadicCounts = 4;
    private const int BufferBytes = 16, NodeBytes = 16, Continuation = -1;

    private long reserved;

    /// <summary>Where the furthest batch so far ends.</summary>
    public long LastEnd { get; private set; }

    public ArrowField Schema(long start)
    {
        var length = Limits.Require(LengthAt(start), Math.Min(end - start, Limits.HeaderBytes), "bytes in a schema");
        var message = new FlatBufferReader(file, start + 8, start + 8 + length);
        return message.Byte(message.Root, MessageType) == SchemaMessage
            ? new ArrowSchemaReader(message, message.Table(message.Root, MessageHeader)).Read()
            : throw new FormatException("it does not start with a schema");
    }

    /// <summary>Checks the batch whose message starts here.</summary>
    public ArrowBlock Block(long start)
    {
        Limits.Require(start, end, "bytes before a batch");
        // A message starts with its length, and since Arrow 0.15 with a mark before that.
        var head = start + (At(start).ReadInt32() == Continuation ? 8 : 4);
        var body = head + ReserveBytes(At(head - sizeof(int)).ReadInt32(), head, Limits.HeaderBytes, "header");
        var message = new FlatBufferReader(file, head, body);
        var length = ReserveBytes(message.Int64(message.Root, MessageBody), body, Array.MaxLength, "body");
        if (message.Byte(message.Root, MessageType) != BatchMessage)
        {
            throw new FormatException("it lists something that is no batch");
        }
        LastEnd = Math.Max(LastEnd, body + length);
        var batch = message.Table(message.Root, MessageHeader);
        Limits.Require(message.Vector(batch, BatchNodes, NodeBytes).Count, Limits.Fields, "arrays in a batch");
        var compressed = message.Field(batch, BatchCompression) != null;
        var (buffers, left, bytes) = (new List<(long, int)>(), length, 0L);
        foreach (var buffer in message.Items(batch, BatchBuffers, BufferBytes))
        {
            var offset = Limits.Require(message.Int64(buffer), length, "bytes before a buffer");
            var size = message.Int64(buffer + sizeof(long));
            left -= Limits.Require(size, Math.Min(left, length - offset), "bytes in a buffer");
            buffers.Add((body + offset, (int)size));
            bytes += compressed ? Inflated(body + offset, size) : size;
            Limits.Require(bytes, Limits.BatchBytes, "bytes in an inflated batch");
        }
        foreach (var count in message.Items(batch, BatchVariadicCounts, sizeof(long)))
        {
            Limits.Require(message.Int64(count), buffers.Count, "buffers in a column");
        }
        var most = Math.Min(8 * bytes, Array.MaxLength);
        var rows = Limits.Require(message.Int64(batch, BatchLength), most, $"rows in a batch of {bytes} bytes");
        int? codec = compressed ? message.Byte(message.Table(batch, BatchCompression), 0) : null;
        var nodes = message.Items(batch, BatchNodes, NodeBytes)
            .Select(node => (message.Int64(node), message.Int64(node + sizeof(long))));
        return new((int)rows, codec, [.. nodes], [.. buffers]);
    }

    /// <summary>No byte serves twice, so a footer that lists one batch many times runs out of them.</summary>
    private long ReserveBytes(long bytes, long from, long most, string part)
    {
        var left = end - Math.Max(from, reserved);
        reserved += Limits.Require(bytes, Math.Clamp(left, 0, most), $"bytes in a batch's {part}");
        return bytes;
    }

    private long Inflated(long buffer, long size) => size == 0 ? 0 : At(buffer).ReadInt64() switch
    {
        ArrowBlock.NotCompressed => size,
        var stated => ArrowBlock.RequireInflated(stated, size),
    };

    /// <summary>The length of the message that is marked as starting here, or 0.</summary>
    public int LengthAt(long position) =>
        position + 8 <= end && At(position).ReadInt32() == Continuation ? file.ReadInt32() : 0;

    private BinaryReader At(long position)
    {
        file.BaseStream.Position = position;
        return file;
    }
}
