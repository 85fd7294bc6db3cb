using System.Text;
using System.Text.Json;
using System.Text.Json.Serialization;

namespace TensorInterop;

/// <summary><c>FOLDER.manifest.json</c>, which says what an export holds.</summary>
internal sealed record Manifest(
    string? Kind,
    int Version,
    string? Format,
    RecordEncoding? Encoding,
    long Records,
    ListedColumn[]? Columns,
    ListedBatch[] Batches,
    [property: JsonIgnore(Condition = JsonIgnoreCondition.WhenWritingNull)] long? Sequences = null,
    [property: JsonIgnore(Condition = JsonIgnoreCondition.WhenWritingNull)] Roles? Roles = null)
{
    public const string Suffix = ".manifest.json", Trace = ".checksums", Side = ".extras.arrow";

    public static Manifest Read(string folder, string kind) => Files.NameInErrors(folder + Suffix, () =>
    {
        if (!File.Exists(folder + Suffix))
        {
            throw new FileNotFoundException(
                $"{folder}{Suffix} is missing; copy it along with the folder, or make an export with "
                + "`interop convert --to torchsharp`");
        }
        using var file = File.OpenRead(folder + Suffix);
        Limits.Require(file.Length, Limits.ManifestBytes, "bytes in a manifest");
        var manifest = JsonSerializer.Deserialize<Manifest>(file, Files.Json);
        if (manifest is not { Format: "torchsharp", Version: 1 or 2 })
        {
            throw new InvalidDataException(
                $"expected torchsharp version 1 or 2, found '{manifest?.Format}' version {manifest?.Version}");
        }
        if (manifest.Kind != kind)
        {
            throw new InvalidDataException($"expected {kind}, found {manifest.Kind}");
        }
        if (manifest.Batches?.All(batch => batch?.IsValid == true) != true)
        {
            throw new InvalidDataException("expected batches of files within the folder; export again");
        }
        var counts = Array.ConvertAll(manifest.Batches, x => kind != "sequences" ? x.Records : x.Sequences ?? 0L);
        var stated = kind != "sequences" ? manifest.Records : manifest.Sequences;
        return stated == counts.Sum() && counts.All(count => count > 0) ? manifest : throw new InvalidDataException(
            $"it states {stated} {kind}, but its batches hold {counts.Sum()}, or one is empty");
    });

    public void Write(string folder)
    {
        var indented = new JsonSerializerOptions(Files.Json) { WriteIndented = true };
        File.WriteAllText(folder + Suffix, JsonSerializer.Serialize(this, indented) + "\n");
    }
}

internal sealed record ListedColumn(
    string Name,
    [property: JsonPropertyName("dtype"), JsonRequired] DType DType,
    int[] Shape,
    bool Side,
    string Sha256,
    [property: JsonIgnore(Condition = JsonIgnoreCondition.WhenWritingNull)] string? Tensor = null)
{
    public Column ToColumn() => new(Name, DType, Shape);
}

/// <param name="Files">Each is named <c>BATCH.TENSOR.dat</c>.</param>
/// <param name="Sha256">For sequences: that of each tensor.</param>
internal sealed record ListedBatch(
    int Records,
    string[] Files,
    [property: JsonIgnore(Condition = JsonIgnoreCondition.WhenWritingNull)] Dictionary<string, string>? Sha256 = null,
    [property: JsonIgnore(Condition = JsonIgnoreCondition.WhenWritingNull)] int? Sequences = null)
{
    private const int MaxName = 255;

    internal bool IsValid => Files?.All(IsFileName) == true && Files.DistinctBy(TensorIn).Count() == Files.Length;

    /// <summary>The path of each tensor's file, by the tensor's name.</summary>
    public Dictionary<string, string> Paths(string folder) =>
        Files.ToDictionary(TensorIn, name => Path.Join(folder, name));

    private static bool IsFileName(string? name) =>
        name != null && Encoding.UTF8.GetByteCount(name) <= MaxName && name.Split('.') is [_, .., not "", _]
        && name.IndexOfAny(Path.GetInvalidFileNameChars()) < 0;

    private static string TensorIn(string name) => name.Split('.')[^2];
}
