using System.Text;
using System.Text.Json;
using System.Text.Json.Serialization;

namespace TensorInterop;

/// <summary>What every reader of files shares.</summary>
internal static class Files
{
    public static readonly UTF8Encoding Utf8 = new(false, throwOnInvalidBytes: true);

    public static readonly JsonSerializerOptions Json = new()
    {
        PropertyNamingPolicy = JsonNamingPolicy.SnakeCaseLower,
        MaxDepth = Limits.Nesting,
        Converters = { new JsonStringEnumConverter(new LowerCase(), allowIntegerValues: false) },
    };

    /// <summary>The full path, behind any link, with no separator at its end.</summary>
    public static string Resolve(string path)
    {
        var entry = new FileInfo(Path.TrimEndingDirectorySeparator(Path.GetFullPath(path)));
        return (entry.LinkTarget == null ? entry : entry.ResolveLinkTarget(returnFinalTarget: true)!).FullName;
    }

    /// <summary>
    /// Turns every sign of bad content into an <see cref="InvalidDataException"/> that names the file.
    /// </summary>
    public static T NameInErrors<T>(string path, Func<T> read)
    {
        try
        {
            return read();
        }
        catch (InvalidDataException e)
        {
            throw new InvalidDataException($"{path}: {e.Message}", e);
        }
        catch (Exception e) when (
            e is EndOfStreamException or FormatException or OverflowException or JsonException
                or DecoderFallbackException)
        {
            throw new InvalidDataException($"{path}: {Damaged(e.Message)}", e);
        }
    }

    /// <summary>Parses JSON that lies within another format.</summary>
    public static T? Parse<T>(string json, string what)
    {
        try
        {
            return JsonSerializer.Deserialize<T>(json, Json);
        }
        catch (JsonException e)
        {
            throw new InvalidDataException(Damaged($"{what}: {e.Message}"), e);
        }
    }

    public static string Damaged(string cause) =>
        $"the file is damaged or cut short ({cause}); copy or write it again";

    private sealed class LowerCase : JsonNamingPolicy
    {
        public override string ConvertName(string name) => name.ToLowerInvariant();
    }
}
