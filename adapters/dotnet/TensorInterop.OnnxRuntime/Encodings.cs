using System.Text.Json;
using Microsoft.ML.OnnxRuntime;

namespace TensorInterop;

/// <summary>The encoding that a model's file states, and whether records have it.</summary>
internal static class Encodings
{
    private const string DescriptionKey = "interop.architecture";

    private static readonly JsonSerializerOptions Json =
        new() { PropertyNamingPolicy = JsonNamingPolicy.SnakeCaseLower };

    public static RecordEncoding? StatedIn(ModelMetadata metadata)
    {
        try
        {
            var text = metadata.CustomMetadataMap.GetValueOrDefault(DescriptionKey, "{}");
            return JsonSerializer.Deserialize<Description>(text, Json)?.Encoding;
        }
        catch (JsonException e)
        {
            throw new InvalidDataException($"its {DescriptionKey} is damaged: {e.Message}", e);
        }
    }

    /// <summary>Compares the facts that both state, but for symmetries.</summary>
    public static string? Misfit(RecordEncoding wanted, RecordEncoding found)
    {
        if (found == RecordEncoding.Raw)
        {
            return null;
        }
        return Differing("encoding", x => x.Name)
            ?? Differing("variant", x => x.Variant)
            ?? Differing("first row", x => x.FirstRow)
            ?? Differing("outcome", x => x.Outcome)
            ?? Differing("planes", x => x.Planes == null ? null : $"[{string.Join(", ", x.Planes)}]");

        string? Differing(string fact, Func<RecordEncoding, string?> of) =>
            of(wanted) is { } ours && of(found) is { } theirs && ours != theirs
                ? $"expected records with the {fact} {ours}, found {theirs}"
                : null;
    }

    private sealed record Description(RecordEncoding? Encoding);
}
