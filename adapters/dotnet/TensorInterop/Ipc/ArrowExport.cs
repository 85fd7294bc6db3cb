using System.Buffers;
using System.Globalization;
using System.Runtime.InteropServices;

namespace TensorInterop;

/// <summary>
/// Hands what was read from an IPC file to the rest of the core, in the C data interface. Every buffer is checked to
/// hold its array's values, since that interface has no sizes. The root owns all the memory.
/// </summary>
internal sealed unsafe class ArrowExport
{
    private readonly List<(byte[] Array, GCHandle Pin)> held = [];
    private int nodes, buffers;

    public static void Schema(ArrowField schema, nint address)
    {
        var export = new ArrowExport();
        var root = export.Field(schema);
        root.Release = &ReleaseSchema;
        root.PrivateData = (void*)GCHandle.ToIntPtr(GCHandle.Alloc(export));
        *(ArrowSchema*)address = root;
    }

    public static void Batch(ArrowField schema, ArrowBlock block, Stream file, nint address)
    {
        var export = new ArrowExport();
        try
        {
            var columns = Array.ConvertAll(schema.Children, field => export.Read(field, block, file));
            if (columns.Any(column => column.Length != block.Rows) || export.buffers != block.Buffers.Length)
            {
                throw ArrowLayout.Damaged("a batch");
            }
            var root = export.Node(block.Rows, 0, [0], columns);
            root.Release = &ReleaseArray;
            root.PrivateData = (void*)GCHandle.ToIntPtr(GCHandle.Alloc(export));
            *(ArrowArray*)address = root;
        }
        catch
        {
            export.Free();
            throw;
        }
    }

    [UnmanagedCallersOnly]
    private static void ReleaseSchema(ArrowSchema* schema)
    {
        Release(schema->PrivateData);
        schema->Release = null;
    }

    [UnmanagedCallersOnly]
    private static void ReleaseArray(ArrowArray* array)
    {
        Release(array->PrivateData);
        array->Release = null;
    }

    private static void Release(void* owner)
    {
        if (owner != null)
        {
            var handle = GCHandle.FromIntPtr((nint)owner);
            ((ArrowExport)handle.Target!).Free();
            handle.Free();
        }
    }

    /// <summary>Of the types that the core never reads, only this is needed, to pass over them.</summary>
    private static int BufferCount(ArrowField field) => field.Format.Replace(ArrowSchemaReader.OtherType, "") switch
    {
        "1" or "22" => 0, // Null and run-end encoded.
        "13" or ['+', 'w', ..] => 1, // Struct.
        "u" or "z" or "19" or "20" or "25" or "26" => 3, // Large text and list views.
        "14" or "23" or "24" => throw new InvalidDataException(
            $"the column {field.Name} holds unions or views; leave it out with `interop convert --drop`"),
        _ => 2,
    };

    private static bool HasOffsets(ArraySegment<byte> buffer, long rows, long limit)
    {
        var offsets = MemoryMarshal.Cast<byte, int>(buffer.AsSpan());
        return rows == 0 || (offsets.Length > rows && offsets[(int)rows] <= limit);
    }

    private ArrowSchema Field(ArrowField field)
    {
        static byte[] Counted(string text) =>
            [.. BitConverter.GetBytes(Files.Utf8.GetByteCount(text)), .. Files.Utf8.GetBytes(text)];
        var pairs = field.Metadata.SelectMany(pair => Counted(pair.Key).Concat(Counted(pair.Value)));
        return new()
        {
            Format = Hold(Files.Utf8.GetBytes(field.Format + '\0')),
            Name = Hold(Files.Utf8.GetBytes(field.Name + '\0')),
            Metadata = Hold<byte>([.. BitConverter.GetBytes(field.Metadata.Count), .. pairs]),
            ChildCount = field.Children.Length,
            Children = Pointers(Array.ConvertAll(field.Children, Field)),
            Release = &ReleaseSchema,
        };
    }

    private ArrowArray Read(ArrowField field, ArrowBlock block, Stream file)
    {
        var (count, first) = (BufferCount(field), buffers);
        if (nodes == block.Nodes.Length || (buffers += count) > block.Buffers.Length)
        {
            throw ArrowLayout.Damaged(field.Name);
        }
        var (length, nulls) = block.Nodes[nodes++];
        var (data, addresses) = (new ArraySegment<byte>[count], new nint[count]);
        for (var i = 0; i < count; i++)
        {
            data[i] = block.Read(file, first + i, Rent);
            addresses[i] = held[^1].Pin.AddrOfPinnedObject();
        }
        var children = Array.ConvertAll(field.Children, child => Read(child, block, file));
        var isSound = length >= 0 && nulls >= 0 && (nulls == 0 || count == 0 || 8L * data[0].Count >= length)
            && field.Format switch
            {
                "b" => 8L * data[1].Count >= length,
                "u" or "z" => HasOffsets(data[1], length, data[2].Count),
                "+l" => children.Length == 1 && HasOffsets(data[1], length, children[0].Length),
                ['+', 'w', ':', .. var size] => children.Length == 1
                    && children[0].Length >= (Int128)length * int.Parse(size, CultureInfo.InvariantCulture),
                [_] => data[1].Count / (field with { Metadata = [] }).ToColumn("item").DType.Width() >= length,
                _ => true,
            };
        return isSound ? Node(length, nulls, addresses, children) : throw ArrowLayout.Damaged(field.Name);
    }

    private ArrowArray Node(long length, long nulls, nint[] addresses, ArrowArray[] children) => new()
    {
        Length = length,
        NullCount = nulls,
        BufferCount = addresses.Length,
        Buffers = (byte**)Hold(addresses),
        ChildCount = children.Length,
        Children = Pointers(children),
        Release = &ReleaseArray,
    };

    private T** Pointers<T>(T[] items) where T : unmanaged
    {
        var first = (nint)Hold(items);
        return (T**)Hold<nint>([.. Enumerable.Range(0, items.Length).Select(at => first + at * sizeof(T))]);
    }

    private T* Hold<T>(T[] items) where T : unmanaged
    {
        MemoryMarshal.AsBytes(items.AsSpan()).CopyTo(Rent(items.Length * sizeof(T)));
        return (T*)held[^1].Pin.AddrOfPinnedObject();
    }

    private byte[] Rent(int size)
    {
        var array = ArrayPool<byte>.Shared.Rent(size);
        held.Add((array, GCHandle.Alloc(array, GCHandleType.Pinned)));
        return array;
    }

    private void Free()
    {
        foreach (var (array, pin) in held)
        {
            pin.Free();
            ArrayPool<byte>.Shared.Return(array);
        }
    }
}
