namespace TensorInterop;

/// <summary>Where one batch lies in an Arrow file.</summary>
/// <param name="Codec">Arrow's number for the compression, or null for none.</param>
internal sealed record ArrowBlock(int Rows, int? Codec, (long Start, int Size)[] Buffers);

/// <summary>
/// Reads and checks an Arrow file's metadata. That comes before Apache.Arrow sees the file too, which allocates
/// whatever is declared, follows fields to any depth, and tells the batches' lengths only by inflating them all.
/// </summary>
internal sealed class ArrowFooter
{
    /// <summary>In place of the inflated size, for a buffer that is stored as it is.</summary>
    public const int NotCompressed = -1;

    // The numbers of the fields in Arrow's File.fbs, Schema.fbs and Message.fbs.
    private const int FooterSchema = 1, FooterDictionaries = 2, FooterBatches = 3;
    private const int SchemaFields = 1, SchemaMetadata = 2, TimeZone = 1, UnionTypeIds = 1;
    private const int FieldName = 0, FieldTypeKind = 2, FieldType = 3, FieldChildren = 5, FieldMetadata = 6;
    private const int MessageType = 1, MessageHeader = 2, MessageBody = 3;
    private const int BatchLength = 0, BatchNodes = 1, BatchBuffers = 2, BatchCompression = 3, BatchVariadicCounts = 4;

    private const int BlockBytes = 24, BufferBytes = 16, NodeBytes = 16, FirstMessage = 8;
    private const int IntType = 2, FloatType = 3, BinaryType = 4, Utf8Type = 5, BoolType = 6;
    private const int TimestampType = 10, UnionType = 14, FixedSizeListType = 16;
    private const int BatchMessage = 3, Continuation = -1;

    private readonly BinaryReader file;
    private readonly FlatBufferReader footer;
    private readonly SchemaBudget budget = new();
    private readonly long footerStart;
    private long reserved, lastEnd;

    public ArrowFooter(Stream stream)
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
        CheckFields(footer.Table(footer.Root, FooterSchema), SchemaFields, SchemaMetadata, depth: 0);
        Limits.Require(footer.Vector(footer.Root, FooterDictionaries, BlockBytes).Count, 0, "dictionaries");
    }

    private static ReadOnlySpan<byte> Magic => "ARROW1"u8;

    public static int[] CountRows(Stream file) => [.. new ArrowFooter(file).Blocks().Select(block => block.Rows)];

    public static long RequireInflated(long inflated, long stored) =>
        Limits.Require(inflated, Math.Min(stored * Limits.Inflation, Array.MaxLength), $"bytes inflated from {stored}");

    public ArrowField Schema() =>
        new("", "+s", [], [.. footer.Tables(footer.Table(footer.Root, FooterSchema), SchemaFields).Select(Field)]);

    public IEnumerable<ArrowBlock> Blocks()
    {
        (reserved, lastEnd) = (0, FirstMessage + (LengthAt(FirstMessage) is > 0 and var schema ? 8L + schema : 0));
        foreach (var block in footer.Items(footer.Root, FooterBatches, BlockBytes))
        {
            yield return Block(block);
        }
        if (LengthAt(lastEnd) > 0)
        {
            throw new FormatException("its footer leaves out a batch");
        }
    }

    private ArrowField Field(long field) => new(
        footer.Text(field, FieldName),
        Format(footer.Byte(field, FieldTypeKind), footer.Table(field, FieldType)),
        footer.Tables(field, FieldMetadata)
            .DistinctBy(pair => footer.Text(pair, 0))
            .ToDictionary(pair => footer.Text(pair, 0), pair => footer.Text(pair, 1)),
        [.. footer.Tables(field, FieldChildren).Select(Field)]);

    /// <summary>A column's type as the C data interface spells it.</summary>
    private string Format(int kind, long type) => kind switch
    {
        IntType when footer.Int32(type, 0) is (8 or 16 or 32 or 64) and var bits =>
            (footer.Byte(type, 1) == 0 ? "CSIL" : "csil").Substring(int.Log2(bits / 8), 1),
        FloatType when footer.Byte(type, 0) is <= 2 and var precision => "efg".Substring(precision, 1),
        BinaryType => "z",
        Utf8Type => "u",
        BoolType => "b",
        FixedSizeListType => $"+w:{footer.Int32(type, 0)}",
        _ => $"of type {kind}",
    };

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
    private ArrowBlock Block(long block)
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
        return new((int)rows, codec, [.. buffers]);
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
        var stated => RequireInflated(stated, size),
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
