using System.Runtime.InteropServices;
using System.Text;
using System.Text.Json;

namespace TensorInterop;

/// <summary>Reads the schemas of Arrow's C data interface.</summary>
internal static unsafe class ArrowFields
{
    private static readonly Dictionary<string, DType> DTypes = new()
    {
        ["b"] = DType.Bool,
        ["c"] = DType.Int8,
        ["s"] = DType.Int16,
        ["i"] = DType.Int32,
        ["l"] = DType.Int64,
        ["C"] = DType.UInt8,
        ["S"] = DType.UInt16,
        ["I"] = DType.UInt32,
        ["L"] = DType.UInt64,
        ["e"] = DType.Float16,
        ["f"] = DType.Float32,
        ["g"] = DType.Float64,
        ["u"] = DType.String,
        ["z"] = DType.Binary,
    };

    public static Column Describe(ArrowSchema* field)
    {
        var (name, format) = (Text(field->Name), Text(field->Format));
        var values = field;
        int[] shape = [];
        // A fixed-shape tensor is a fixed-size list, with the shape in metadata.
        if (Metadata(field).TryGetValue("ARROW:extension:metadata", out var extension) && format.StartsWith("+w:"))
        {
            using var tensor = JsonDocument.Parse(extension);
            shape = tensor.RootElement.GetProperty("shape").Deserialize<int[]>() ?? [];
            values = field->Children[0];
        }
        if (DTypes.TryGetValue(Text(values->Format), out var dtype) && values->Dictionary == null)
        {
            var column = new Column(name, dtype, shape);
            if (values == field || (shape.Length > 0 && format == $"+w:{column.Size}"))
            {
                return column;
            }
        }
        throw new InvalidDataException($"records cannot hold the column {name} of Arrow format {format}");
    }

    public static Dictionary<string, string> Metadata(ArrowSchema* field)
    {
        var metadata = new Dictionary<string, string>();
        var at = field->Metadata;
        for (var pairs = at == null ? 0 : ReadInt(ref at); pairs > 0; pairs--)
        {
            var key = ReadString(ref at);
            metadata[key] = ReadString(ref at);
        }
        return metadata;
    }

    public static string Text(byte* text) => Marshal.PtrToStringUTF8((nint)text) ?? "";

    private static int ReadInt(ref byte* at)
    {
        at += sizeof(int);
        return Marshal.ReadInt32((nint)at, -sizeof(int));
    }

    private static string ReadString(ref byte* at)
    {
        var length = ReadInt(ref at);
        at += length;
        return Encoding.UTF8.GetString(at - length, length);
    }
}
