global using static TensorInterop.Tests.Support;
using System.Security.Cryptography;
using System.Text.Json.Nodes;

namespace TensorInterop.Tests;

internal static class Support
{
    public static string Vectors(string path) => Path.Join(AppContext.BaseDirectory, "vectors", path);

    /// <summary>The files at any depth, in an order that does not depend on the machine.</summary>
    public static string[] Listed(string folder, string pattern = "*") =>
        [.. Directory.GetFiles(folder, pattern, SearchOption.AllDirectories).Order(StringComparer.Ordinal)];

    /// <summary>Puts the vectors in the test's own folder, where they may be damaged.</summary>
    public static void CopyVectors()
    {
        foreach (var file in Listed(Vectors("")))
        {
            var copy = new FileInfo(Path.GetRelativePath(Vectors(""), file));
            copy.Directory!.Create();
            File.WriteAllBytes(copy.FullName, File.ReadAllBytes(file));
        }
    }

    public static IEnumerable<JsonNode> Cases(string path) =>
        JsonNode.Parse(File.ReadAllText(Vectors(path)))!.AsArray().OfType<JsonNode>();

    public static string Sha256(ReadOnlySpan<byte> data) =>
        Convert.ToHexString(SHA256.HashData(data)).ToLowerInvariant();

    public static void AssertEqual<T>(T expected, T found)
    {
        if (!Equals(expected, found))
        {
            throw new InvalidOperationException($"expected {expected}, found {found}");
        }
    }

    public static void AssertSame<T>(IEnumerable<T> expected, IEnumerable<T> found) =>
        AssertEqual(string.Join(' ', expected), string.Join(' ', found));

    /// <summary>
    /// The same names, types, shapes and bits, in any order. It does not rely on <see cref="TensorAssert"/>.
    /// </summary>
    public static void AssertSameTensors(
        IReadOnlyDictionary<string, TensorData> expected, IReadOnlyDictionary<string, TensorData> found)
    {
        static string Spell(KeyValuePair<string, TensorData> x) =>
            $"{x.Key} {x.Value} {Convert.ToHexString(x.Value.Bytes)}";
        AssertSame(expected.Select(Spell).Order(), found.Select(Spell).Order());
    }

    public static T AssertThrows<T>(Action action, string saying = "") where T : Exception
    {
        try
        {
            action();
        }
        catch (T error) when (error.Message.Contains(saying))
        {
            return error;
        }
        throw new InvalidOperationException($"expected {typeof(T).Name}");
    }

    /// <summary>Changes an export's encoding as no writer would.</summary>
    public static TorchSharpExport WithEncoding(string folder, JsonNode encoding)
    {
        var manifest = JsonNode.Parse(File.ReadAllText($"{folder}.manifest.json"))!;
        manifest["encoding"] = encoding.DeepClone();
        File.WriteAllText($"{folder}.manifest.json", manifest.ToJsonString());
        return new TorchSharpExport(folder);
    }

    public static void Change(string path, Index at, int bits = 1)
    {
        var bytes = File.ReadAllBytes(path);
        bytes[at] ^= (byte)bits;
        File.WriteAllBytes(path, bytes);
    }
}
