using System.Text.Json;

namespace TensorInterop;

/// <summary>The files in which tensors pass between languages: <c>schemas/tensors.md</c>.</summary>
public static class Safetensors
{
    private const string MetadataKey = "__metadata__";

    private static readonly Dictionary<DType, string> Spellings = new()
    {
        [DType.Bool] = "BOOL",
        [DType.Int8] = "I8",
        [DType.Int16] = "I16",
        [DType.Int32] = "I32",
        [DType.Int64] = "I64",
        [DType.UInt8] = "U8",
        [DType.UInt16] = "U16",
        [DType.UInt32] = "U32",
        [DType.UInt64] = "U64",
        [DType.Float16] = "F16",
        [DType.BFloat16] = "BF16",
        [DType.Float32] = "F32",
        [DType.Float64] = "F64",
        [DType.Complex64] = "C64",
    };

    private static readonly Dictionary<string, DType> BySpelling = Spellings.ToDictionary(x => x.Value, x => x.Key);

    /// <summary>Every tensor, in the order of the file.</summary>
    public static Dictionary<string, TensorData> Read(string path) => Reading(path, (_, _) => true).Tensors;

    /// <summary>One tensor, without reading the others.</summary>
    /// <param name="name">It may be left out if the file has only one.</param>
    public static TensorData Read(string path, string? name)
    {
        var (names, tensors) =
            Reading(path, (each, count) => each == name || (count == 1 && (name == null || each == "")));
        var wanted = name == null ? "one tensor" : $"the tensor '{name}'";
        return tensors.Values.SingleOrDefault()
            ?? throw new KeyNotFoundException($"{path}: expected {wanted}, found [{string.Join(", ", names)}]");
    }

    /// <summary>Writes the tensors in their order, in place of any file that is there.</summary>
    public static void Write(string path, IReadOnlyDictionary<string, TensorData> tensors)
    {
        long end = 0;
        var entries = new Dictionary<string, Entry>();
        foreach (var (name, tensor) in tensors)
        {
            entries[name] = Spellings.TryGetValue(tensor.DType, out var spelling) && name != MetadataKey
                ? new Entry(spelling, [.. tensor.Shape], [end, end += tensor.Bytes.Length])
                : throw new ArgumentException($"safetensors cannot hold '{name}', of {tensor}");
        }
        var header = JsonSerializer.SerializeToUtf8Bytes(entries, Files.Json);
        header = [.. header, .. Enumerable.Repeat((byte)' ', -header.Length & 7)];
        Staging.Replace(path, file =>
        {
            file.Write([.. BitConverter.GetBytes((long)header.Length), .. header]);
            foreach (var tensor in tensors.Values)
            {
                file.Write(tensor.Bytes);
            }
        });
    }

    /// <summary>Writes one tensor without a name.</summary>
    public static void Write(string path, TensorData tensor) =>
        Write(path, new Dictionary<string, TensorData> { [""] = tensor });

    /// <param name="wanted">Is given a name and the number of tensors in the file.</param>
    private static (List<string> Names, Dictionary<string, TensorData> Tensors) Reading(
        string path, Func<string, int, bool> wanted) =>
        Files.NameInErrors(path, () =>
        {
            using var file = File.OpenRead(path);
            var entries = ReadHeader(file);
            var (start, tensors) = (file.Position, new Dictionary<string, TensorData>());
            foreach (var (name, entry) in entries)
            {
                if (!BySpelling.TryGetValue(entry.Dtype, out var dtype))
                {
                    throw new InvalidDataException(
                        $"tensor '{name}': expected one of {string.Join(", ", BySpelling.Keys)}, found {entry.Dtype}");
                }
                var (from, size) = (file.Position - start, TensorData.DeclaredSize(dtype, entry.Shape));
                if (entry.DataOffsets[0] != from || entry.DataOffsets[1] != from + size
                    || size > file.Length - file.Position)
                {
                    throw new InvalidDataException(
                        $"tensor '{name}': expected bytes {from} to {from + size}, found {entry.DataOffsets[0]} to "
                        + $"{entry.DataOffsets[1]} among {file.Length - start}; the file is damaged or cut short");
                }
                if (wanted(name, entries.Count))
                {
                    tensors[name] = TensorData.Read(file, dtype, Array.ConvertAll(entry.Shape, n => (int)n), size);
                }
                file.Position = start + from + size;
            }
            return file.Position == file.Length
                ? (entries.ConvertAll(entry => entry.Key), tensors)
                : throw new InvalidDataException($"expected its end, found {file.Length - file.Position} more bytes");
        });

    /// <summary>The entries, in the order of their bytes.</summary>
    private static List<KeyValuePair<string, Entry>> ReadHeader(Stream file)
    {
        var reader = new BinaryReader(file);
        var length = reader.ReadInt64();
        if (length < 0 || length > file.Length - file.Position)
        {
            throw new InvalidDataException(
                $"expected a safetensors file, found a header of {(ulong)length} bytes in {file.Length}");
        }
        Limits.Require(length, Limits.HeaderBytes, "bytes in its header");
        var text = Files.Utf8.GetString(reader.ReadBytes((int)length));
        using var header = JsonDocument.Parse(text, new() { MaxDepth = Limits.Nesting });
        if (header.RootElement.ValueKind != JsonValueKind.Object)
        {
            throw new InvalidDataException("expected a safetensors file, found a header that is no JSON object");
        }
        var entries = new Dictionary<string, Entry>();
        foreach (var property in header.RootElement.EnumerateObject().Where(x => NameOf(x) != MetadataKey))
        {
            var entry = property.Value.Deserialize<Entry>(Files.Json);
            if (entry is not { Dtype: not null, Shape: not null, DataOffsets: [_, _] }
                || !entries.TryAdd(property.Name, entry))
            {
                throw new InvalidDataException(
                    $"tensor '{property.Name}': expected it once, with dtype, shape and data_offsets");
            }
        }
        return [.. entries.OrderBy(entry => (entry.Value.DataOffsets[0], entry.Value.DataOffsets[1]))];
    }

    private static string NameOf(JsonProperty property)
    {
        try
        {
            return property.Name;
        }
        catch (InvalidOperationException e)
        {
            // An escape gave half of a surrogate pair.
            throw new JsonException(e.Message, e);
        }
    }

    private sealed record Entry(string Dtype, long[] Shape, long[] DataOffsets);
}
