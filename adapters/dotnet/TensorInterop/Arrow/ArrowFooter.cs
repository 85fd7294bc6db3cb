namespace TensorInterop;

/// <summary>
/// Checks an Arrow file's metadata before Apache.Arrow sees it, which allocates whatever is declared and follows
/// fields to any depth. On the way it finds the lengths of the batches, which that tells only by inflating them all.
/// </summary>
internal sealed class ArrowFooter
{
    // The numbers of the fields in Arrow's File.fbs, Schema.fbs and Message.fbs.
    private const int FooterSchema = 1, FooterDictionaries = 2, FooterBatches = 3;
    private const int SchemaFields = 1, SchemaMetadata = 2, TimeZone = 1, UnionTypeIds = 1;
    private const int FieldName = 0, FieldTypeKind = 2, FieldType = 3, FieldChildren = 5, FieldMetadata = 6;
    private const int MessageType = 1, MessageHeader = 2, MessageBody = 3;
    private const int BatchLength = 0, BatchNodes = 1, BatchBuffers = 2, BatchCompression = 3, BatchVariadicCounts = 4;

    private const int BlockBytes = 24, BufferBytes = 16, NodeBytes = 16, FirstMessage = 8;
    private const int BatchMessage = 3, TimestampType = 10, UnionType = 14;
    private const int Continuation = -1, NotCompressed = -1;

    private readonly BinaryReader file;
    private readonly FlatBufferReader footer;
    private readonly SchemaBudget budget = new();
    private readonly long footerStart;
    private long reserved, lastEnd;

    private ArrowFooter(Stream stream)
    {
        file = new BinaryReader(stream);
        var end = stream.Length - sizeof(int) - Magic.Length;
        if (end < FirstMessage || !Magic.SequenceEqual(At(end + sizeof(int)).ReadBytes(Magic.Length)))
        {
            throw new FormatException("it does not end as an Arrow file does");
        }
        footerStart = end - Limits.Require(At(end).ReadInt32(), end - FirstMessage, "bytes in its footer");
        Limits.Require(end - footerStart, Limits.HeaderBytes, "bytes in its footer");
        footer = new FlatBufferReader(file, footerStart, end);
    }

    private static ReadOnlySpan<byte> Magic => "ARROW1"u8;

    public static int[] CountRows(Stream file) => new ArrowFooter(file).CountRows();

    private int[] CountRows()
    {
        CheckFields(footer.Table(footer.Root, FooterSchema), SchemaFields, SchemaMetadata, depth: 0);
        Limits.Require(footer.Vector(footer.Root, FooterDictionaries, BlockBytes).Count, 0, "dictionaries");
        lastEnd = FirstMessage + (LengthAt(FirstMessage) is > 0 and var schema ? 8L + schema : 0);
        int[] counts = [.. footer.Items(footer.Root, FooterBatches, BlockBytes).Select(Rows)];
        return LengthAt(lastEnd) > 0 ? throw new FormatException("its footer leaves out a batch") : counts;
    }

    /// <param name="table">The schema or a field, with the numbers under which it has children and metadata.</param>
    private void CheckFields(long table, int children, int metadata, int depth)
    {
        foreach (var pair in footer.Tables(table, metadata))
        {
            budget.AddBytes(2L * sizeof(int) + footer.Vector(pair, 0, 1).Count + footer.Vector(pair, 1, 1).Count);
        }
        budget.AddFields(footer.Vector(table, children, sizeof(int)).Count, depth);
        foreach (var field in footer.Tables(table, children))
        {
            budget.AddBytes(footer.Vector(field, FieldName, 1).Count);
            budget.AddBytes(footer.Byte(field, FieldTypeKind) switch
            {
                TimestampType => footer.Vector(footer.Table(field, FieldType), TimeZone, 1).Count,
                UnionType => footer.Vector(footer.Table(field, FieldType), UnionTypeIds, sizeof(int)).Count,
                _ => 0,
            });
            CheckFields(field, FieldChildren, FieldMetadata, depth + 1);
        }
    }

    /// <summary>Checks the batch that this block of the footer points to.</summary>
    private int Rows(long block)
    {
        var start = Limits.Require(footer.Int64(block), footerStart, "bytes before a batch");
        // A message starts with its length, and since Arrow 0.15 with a mark before that.
        var head = start + (At(start).ReadInt32() == Continuation ? 8 : 4);
        var body = head + ReserveBytes(At(head - sizeof(int)).ReadInt32(), head, Limits.HeaderBytes, "header");
        var message = new FlatBufferReader(file, head, body);
        var length = ReserveBytes(message.Int64(message.Root, MessageBody), body, Array.MaxLength, "body");
        if (message.Byte(message.Root, MessageType) != BatchMessage)
        {
            throw new FormatException("its footer lists something that is no batch");
        }
        lastEnd = Math.Max(lastEnd, body + length);
        var batch = message.Table(message.Root, MessageHeader);
        Limits.Require(message.Vector(batch, BatchNodes, NodeBytes).Count, Limits.Fields, "arrays in a batch");
        var compressed = message.Field(batch, BatchCompression) != null;
        var (buffers, left, bytes) = (0, length, 0L);
        foreach (var buffer in message.Items(batch, BatchBuffers, BufferBytes))
        {
            var offset = Limits.Require(message.Int64(buffer), length, "bytes before a buffer");
            var size = message.Int64(buffer + sizeof(long));
            left -= Limits.Require(size, Math.Min(left, length - offset), "bytes in a buffer");
            (buffers, bytes) = (buffers + 1, bytes + (compressed ? Inflated(body + offset, size) : size));
            Limits.Require(bytes, Limits.BatchBytes, "bytes in an inflated batch");
        }
        foreach (var count in message.Items(batch, BatchVariadicCounts, sizeof(long)))
        {
            Limits.Require(message.Int64(count), buffers, "buffers in a column");
        }
        var most = Math.Min(8 * bytes, Array.MaxLength);
        return (int)Limits.Require(message.Int64(batch, BatchLength), most, $"rows in a batch of {bytes} bytes");
    }

    /// <summary>No byte serves twice, so a footer that lists one batch many times runs out of them.</summary>
    private long ReserveBytes(long bytes, long from, long most, string part)
    {
        var left = footerStart - Math.Max(from, reserved);
        reserved += Limits.Require(bytes, Math.Clamp(left, 0, most), $"bytes in a batch's {part}");
        return bytes;
    }

    private long Inflated(long buffer, long size) => size == 0 ? 0 : At(buffer).ReadInt64() switch
    {
        NotCompressed => size,
        var stated => Limits.Require(
            stated, Math.Min(size * Limits.Inflation, Array.MaxLength), $"bytes inflated from {size}"),
    };

    /// <summary>The length of the message that is marked as starting here, or 0.</summary>
    private int LengthAt(long position) =>
        position + 8 <= footerStart && At(position).ReadInt32() == Continuation ? file.ReadInt32() : 0;

    private BinaryReader At(long position)
    {
        file.BaseStream.Position = position;
        return file;
    }
}
