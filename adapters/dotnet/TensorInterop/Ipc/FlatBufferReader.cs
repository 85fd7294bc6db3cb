namespace TensorInterop;

/// <summary>Reads one FlatBuffer where it lies in a file, and nothing outside it. Positions are the file's.</summary>
internal readonly struct FlatBufferReader(BinaryReader file, long start, long end)
{
    public long Root => Follow(start);

    public long Int64(long position) => At(position, sizeof(long)).ReadInt64();

    /// <summary>Where a table has a field, or null if it has its default.</summary>
    public long? Field(long table, int field)
    {
        var layout = table - At(table, sizeof(int)).ReadInt32();
        var offset = 4 + 2 * field < UInt16(layout) ? UInt16(layout + 4 + 2 * field) : 0;
        return offset == 0 ? null : table + offset;
    }

    public long Int64(long table, int field) => Field(table, field) is { } at ? Int64(at) : 0;

    public int Int32(long table, int field) => Field(table, field) is { } at ? At(at, sizeof(int)).ReadInt32() : 0;

    public string Text(long table, int field) => Vector(table, field, 1) is (var first, > 0 and var count)
        ? Files.Utf8.GetString(At(first, count).ReadBytes(count))
        : "";

    public byte Byte(long table, int field) => Field(table, field) is { } at ? At(at, 1).ReadByte() : default;

    public long Table(long table, int field) =>
        Follow(Field(table, field) ?? throw new FormatException("a table of its metadata is missing"));

    /// <summary>The first item and the number of items in a vector or a string.</summary>
    public (long First, int Count) Vector(long table, int field, int itemBytes)
    {
        if (Field(table, field) is not { } at)
        {
            return default;
        }
        var vector = Follow(at);
        var count = At(vector, sizeof(int)).ReadUInt32();
        At(vector + sizeof(int), count * itemBytes);
        return (vector + sizeof(int), (int)count);
    }

    /// <summary>Where each item of a vector lies.</summary>
    public IEnumerable<long> Items(long table, int field, int itemBytes)
    {
        var (first, count) = Vector(table, field, itemBytes);
        return Enumerable.Range(0, count).Select(i => first + (long)i * itemBytes);
    }

    public IEnumerable<long> Tables(long table, int field) => Items(table, field, sizeof(int)).Select(Follow);

    private long Follow(long position) => position + At(position, sizeof(uint)).ReadUInt32();

    /// <summary>FlatBuffers for .NET takes these as signed, and must not be led to another place than we are.</summary>
    private int UInt16(long position) =>
        (int)Limits.Require(At(position, sizeof(ushort)).ReadUInt16(), short.MaxValue, "bytes in a table");

    private BinaryReader At(long position, long bytes)
    {
        file.BaseStream.Position = position >= start && position + bytes <= end
            ? position
            : throw new FormatException("its metadata points outside itself");
        return file;
    }
}
