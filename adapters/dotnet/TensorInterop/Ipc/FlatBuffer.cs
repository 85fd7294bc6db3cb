using System.Text;

namespace TensorInterop;

/// <summary>
/// Encodes the FlatBuffers in which Arrow describes a file. A value is a <see cref="Table"/>, an array of
/// tables, <see cref="Structs"/>, a string, or as a field of a table a <c>long</c>.
/// </summary>
internal sealed class FlatBuffer : BinaryWriter
{
    private const int Slot = sizeof(long);

    private FlatBuffer(Stream stream) : base(stream)
    {
    }

    private long Position => OutStream.Position;

    /// <summary>The bytes, padded to a multiple of eight.</summary>
    public static byte[] Encode(Table root)
    {
        var bytes = new MemoryStream();
        using var buffer = new FlatBuffer(bytes);
        buffer.Write(0);
        buffer.Link(0, root);
        buffer.Align(0);
        return bytes.ToArray();
    }

    /// <summary>Appends a value, and points the offset at <paramref name="from"/> to it.</summary>
    private void Link(long from, object value)
    {
        var start = value is Table table ? Append(table) : AppendVector(value);
        OutStream.Position = from;
        Write((int)(start - from));
        Seek(0, SeekOrigin.End);
    }

    /// <summary>
    /// Every field gets eight bytes. A narrower one reads right from them, since they are little-endian.
    /// </summary>
    private long Append(Table table)
    {
        var fields = table.Fields;
        var layout = Align(0);
        Write((short)(4 + 2 * fields.Length));
        Write((short)(4 + Slot * fields.Length));
        for (var i = 0; i < fields.Length; i++)
        {
            Write((short)(fields[i] == null ? 0 : 4 + Slot * i));
        }
        var start = Align(4);
        Write((int)(start - layout));
        Array.ForEach(fields, field => Write(field as long? ?? 0));
        for (var i = 0; i < fields.Length; i++)
        {
            if (fields[i] is { } child and not long)
            {
                Link(start + 4 + Slot * i, child);
            }
        }
        return start;
    }

    private long AppendVector(object value)
    {
        var start = Align(4);
        switch (value)
        {
            case string text:
                Write(Encoding.UTF8.GetByteCount(text));
                Write(Encoding.UTF8.GetBytes(text + '\0'));
                break;
            case Structs(var items):
                Write(items.Count);
                items.ForEach(item => Array.ForEach(item, Write));
                break;
            case Table[] tables:
                Write(tables.Length);
                Write(new byte[4 * tables.Length]);
                for (var i = 0; i < tables.Length; i++)
                {
                    Link(start + 4 + 4 * i, tables[i]);
                }
                break;
        }
        return start;
    }

    private long Align(int remainder)
    {
        Write(new byte[(remainder - Position) & 7]);
        return Position;
    }

    /// <param name="Fields">In the order of the schema, with null for an absent one.</param>
    public sealed record Table(params object?[] Fields);

    /// <summary>A vector of structures whose members all take eight bytes.</summary>
    public sealed record Structs(List<long[]> Items);
}
