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

    private Dictionary<string, int>? places;

    public static unsafe ArrowField Import(Action<nint> export)
    {
        ArrowSchema schema = default;
        try
        {
            export((nint)(&schema));
            var table = new ArrowSchemaCopier().Copy(&schema);
            return table.Format == "+s"
                ? table
                : throw new InvalidDataException($"expected a table, found the Arrow format {table.Format}");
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
        [ExtensionMetadata] = column is { Name: "planes", Shape.Count: 3 }
            ? JsonSerializer.Serialize(new { shape = column.Shape, dim_names = (string[])["C", "H", "W"] })
            : JsonSerializer.Serialize(new { shape = column.Shape }),
    };

    public bool HasScaledPlanes =>
        Metadata.GetValueOrDefault("interop.kind") == "records"
        && Metadata.GetValueOrDefault("interop.version") == ScaledPlanes.Version;

    /// <summary>What a list holds.</summary>
    public ArrowField Item => Children is [var item]
        ? item
        : throw new InvalidDataException($"expected one field in the list {Name}, found {Children.Length}");

    /// <summary>The place of the first child with this name, or -1.</summary>
    public int IndexOf(string name)
    {
        places ??= Enumerable.Range(0, Children.Length).DistinctBy(NameAt).ToDictionary(NameAt);
        return places.GetValueOrDefault(name, -1);
    }

    /// <summary>Every column but the checksums.</summary>
    public Column[] Columns() =>
        [.. Children.Where(child => child.Name != Column.Checksum).Select(child => child.ToColumn(child.Name))];

    public Column ToColumn(string name)
    {
        var (values, shape) = (this, Array.Empty<int>());
        if (Metadata.TryGetValue(ExtensionMetadata, out var extension) && Format is ['+', 'w', ':', ..])
        {
            var tensor = Files.Parse<TensorMetadata>(extension, $"the shape of {name}");
            if (tensor?.Permutation?.Where((axis, position) => axis != position).Any() == true)
            {
                throw new InvalidDataException(
                    $"the tensors of {name} are permuted; run `interop convert` on the file");
            }
            (values, shape) = (Item, tensor?.Shape ?? []);
        }
        if (Formats.TryGetValue(values.Format, out var dtype)
            && new Column(name, dtype, shape) is { IsValid: true } column
            && (ReferenceEquals(values, this) || (shape.Length > 0 && Format == $"+w:{column.Size}")))
        {
            return column;
        }
        throw new InvalidDataException(shape is []
            ? $"the column {name} cannot have the Arrow format {Format}"
            : $"the column {name} cannot have the Arrow format {Format} of {values.Format}: expected 1 to "
                + $"{Limits.CellValues} numbers or booleans in under {Limits.Rank} axes, as many as its shape has");
    }

    public void RequireKind(string expected)
    {
        var kind = Metadata.GetValueOrDefault("interop.kind");
        var version = Metadata.GetValueOrDefault("interop.version");
        if (kind != expected || !(version is "1" or "2" || HasScaledPlanes))
        {
            var known = expected == "records" ? "1, 2 or 3" : "1 or 2";
            throw new InvalidDataException(
                $"expected {expected} version {known}, found '{kind}' version '{version}'");
        }
        if (IndexOf(Column.Checksum) is >= 0 and var at && Children[at].Format != "I")
        {
            throw new InvalidDataException($"expected {Column.Checksum} to be a uint32 column; drop or rename it");
        }
    }

    private string NameAt(int place) => Children[place].Name;

    private sealed record TensorMetadata(int[]? Shape, int[]? Permutation);
}
