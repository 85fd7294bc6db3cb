namespace TensorInterop;

/// <summary>
/// Finds the lengths of an Arrow file's batches, which Apache.Arrow tells only by inflating them all.
/// </summary>
internal sealed class ArrowFooter(Stream file) : BinaryReader(file)
{
    private const int FooterBatches = 3, MessageHeader = 2, BatchLength = 0, BlockBytes = 24;

    public static int[] CountRows(Stream file) => new ArrowFooter(file).CountRows();

    private int[] CountRows()
    {
        var end = BaseStream.Length - sizeof(int) - "ARROW1".Length;
        if (Field(Follow(end - At(end).ReadInt32()), FooterBatches) is not { } batches)
        {
            return [];
        }
        var blocks = Follow(batches);
        var counts = new List<int>();
        for (var (i, count) = (0L, At(blocks).ReadInt32()); i < count; i++)
        {
            // A message starts with its length, and since Arrow 0.15 with -1 before that.
            var start = At(blocks + sizeof(int) + i * BlockBytes).ReadInt64();
            var message = Follow(start + (At(start).ReadInt32() == -1 ? 8 : 4));
            var length = Field(Follow(Field(message, MessageHeader) ?? -1), BatchLength);
            counts.Add(length is { } at ? checked((int)At(at).ReadUInt64()) : 0);
        }
        return [.. counts];
    }

    /// <summary>Where a FlatBuffers table has a field, or null if it has its default.</summary>
    private long? Field(long table, int field)
    {
        var layout = table - At(table).ReadInt32();
        var offset = 4 + 2 * field < At(layout).ReadUInt16() ? At(layout + 4 + 2 * field).ReadUInt16() : 0;
        return offset == 0 ? null : table + offset;
    }

    private long Follow(long offset) => offset + At(offset).ReadUInt32();

    private ArrowFooter At(long position)
    {
        BaseStream.Position = position;
        return this;
    }
}
