namespace TensorInterop;

/// <summary>
/// Reads and checks an Arrow file's metadata. That comes before Apache.Arrow sees the file too, which allocates
/// whatever is declared, follows fields to any depth, and tells the batches' lengths only by inflating them all.
/// </summary>
internal sealed class ArrowFooter
{
    public const int FirstMessage = 8;

    // The numbers in Arrow's File.fbs.
    private const int FooterSchema = 1, FooterDictionaries = 2, FooterBatches = 3, BlockBytes = 24;

    private readonly BinaryReader file;
    private readonly FlatBufferReader footer;
    private readonly ArrowSchemaReader schema;
    private readonly long footerStart;

    public ArrowFooter(Stream stream)
    {
        file = new BinaryReader(stream);
        var end = stream.Length - sizeof(int) - Magic.Length;
        stream.Position = Math.Max(end, 0);
        var length = end < FirstMessage ? 0 : file.ReadInt32();
        if (end < FirstMessage || !Magic.SequenceEqual(file.ReadBytes(Magic.Length)))
        {
            throw new FormatException("it does not end as an Arrow file does");
        }
        footerStart = end - Limits.Require(length, end - FirstMessage, "bytes in its footer");
        Limits.Require(length, Limits.HeaderBytes, "bytes in its footer");
        footer = new FlatBufferReader(file, footerStart, end);
        schema = new ArrowSchemaReader(footer, footer.Table(footer.Root, FooterSchema));
        Limits.Require(footer.Vector(footer.Root, FooterDictionaries, BlockBytes).Count, 0, "dictionaries");
    }

    private static ReadOnlySpan<byte> Magic => "ARROW1"u8;

    public static int[] CountRows(Stream file) => [.. new ArrowFooter(file).Blocks().Select(block => block.Rows)];

    public ArrowField Schema() => schema.Read();

    public IEnumerable<ArrowBlock> Blocks()
    {
        var messages = new ArrowMessages(file, footerStart);
        var schemaEnd = FirstMessage + (messages.LengthAt(FirstMessage) is > 0 and var length ? 8L + length : 0);
        foreach (var block in footer.Items(footer.Root, FooterBatches, BlockBytes))
        {
            yield return messages.Block(footer.Int64(block));
        }
        if (messages.LengthAt(Math.Max(schemaEnd, messages.LastEnd)) > 0)
        {
            throw new FormatException("its footer leaves out a batch");
        }
    }
}
