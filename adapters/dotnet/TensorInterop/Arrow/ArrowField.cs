using System.Runtime.InteropServices;
using System.Text;
using System.Text.Json;

namespace TensorInterop;

/// <summary>A copy of a schema of Arrow's C data interface. A table's schema has its columns as children.</summary>
internal sealed record ArrowField(
    string Name, string Format, Dictionary<string, string> Metadata, ArrowField[] Children)
{
    private const string ExtensionName = "ARROW:extension:name", ExtensionMetadata = "ARROW:extension:metadata";

    private static readonly Dictionary<string, DType> Formats = new()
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

    public static unsafe ArrowField Import(Action<nint> export)
    {
        ArrowSchema schema = default;
        try
        {
            export((nint)(&schema));
            return Copy(&schema);
        }
        finally
        {
            if (schema.Release != null)
            {
                schema.Release(&schema);
            }
        }
    }

    /// <summary>The metadata that makes a fixed-size list a fixed-shape tensor; none for a scalar.</summary>
    public static Dictionary<string, string> MetadataOf(Column column) => column.IsScalar ? [] : new()
    {
        [ExtensionName] = "arrow.fixed_shape_tensor",
        [ExtensionMetadata] = column.Name == "planes"
            ? JsonSerializer.Serialize(new { shape = column.Shape, dim_names = (string[])["C", "H", "W"] })
            : JsonSerializer.Serialize(new { shape = column.Shape }),
    };

    public int IndexOf(string name) => Array.FindIndex(Children, child => child.Name == name);

    /// <summary>Every column but the checksums.</summary>
    public Column[] Columns() =>
        [.. Children.Where(child => child.Name != Column.Checksum).Select(child => child.ToColumn(child.Name))];

    public Column ToColumn(string name)
    {
        var (values, shape) = (this, Array.Empty<int>());
        if (Metadata.TryGetValue(ExtensionMetadata, out var extension) && Format.StartsWith("+w:"))
        {
            var tensor = JsonSerializer.Deserialize<TensorMetadata>(extension, Files.Json);
            if (tensor?.Permutation?.Where((axis, position) => axis != position).Any() == true)
            {
                throw new InvalidDataException(
                    $"the tensors of {name} are permuted; run `interop convert` on the file");
            }
            (values, shape) = (Children[0], tensor?.Shape ?? []);
        }
        if (Formats.TryGetValue(values.Format, out var dtype)
            && new Column(name, dtype, shape) is { IsValid: true } column
            && (ReferenceEquals(values, this) || (shape.Length > 0 && Format == $"+w:{column.Size}")))
        {
            return column;
        }
        throw new InvalidDataException($"the column {name} cannot have the Arrow format {Format}");
    }

    public void RequireKind(string expected)
    {
        var kind = Metadata.GetValueOrDefault("interop.kind");
        var version = Metadata.GetValueOrDefault("interop.version");
        if (kind != expected || version != "1")
        {
            throw new InvalidDataException($"expected {expected} version 1, found '{kind}' version '{version}'");
        }
        if (IndexOf(Column.Checksum) is >= 0 and var at && Children[at].Format != "I")
        {
            throw new InvalidDataException($"expected {Column.Checksum} to be a uint32 column; drop or rename it");
        }
    }

    public static unsafe string Text(byte* text) => Marshal.PtrToStringUTF8((nint)text) ?? "";

    private static unsafe ArrowField Copy(ArrowSchema* field)
    {
        var metadata = new Dictionary<string, string>();
        var at = field->Metadata;
        for (var pairs = at == null ? 0 : ReadInt(ref at); pairs > 0; pairs--)
        {
            var key = ReadString(ref at);
            metadata[key] = ReadString(ref at);
        }
        var children = new ArrowField[field->ChildCount];
        for (var i = 0; i < children.Length; i++)
        {
            children[i] = Copy(field->Children[i]);
        }
        var format = field->Dictionary == null ? Text(field->Format) : "dictionary";
        return new(Text(field->Name), format, metadata, children);
    }

    private static unsafe int ReadInt(ref byte* at)
    {
        at += sizeof(int);
        return Marshal.ReadInt32((nint)at, -sizeof(int));
    }

    private static unsafe string ReadString(ref byte* at)
    {
        var length = ReadInt(ref at);
        at += length;
        return Encoding.UTF8.GetString(at - length, length);
    }

    private sealed record TensorMetadata(int[]? Shape, int[]? Permutation);
}
