using System.Text.Json;

namespace TensorInterop.Tests;

public static class FuzzTests
{
    public static void DamagedInputIsRefusedOrReadRight()
    {
        CopyVectors();
        var tensors = Safetensors.Read("tensors/all.safetensors").Where(x => TorchSharpFile.Supports(x.Value.DType));
        TorchSharpFile.WriteStateDict("state.dat", tensors.ToDictionary());
        File.WriteAllBytes("records.json", JsonSerializer.SerializeToUtf8Bytes(Tables.Records));
        File.WriteAllBytes("sequences.json", JsonSerializer.SerializeToUtf8Bytes(Tables.Sequences));
        Fuzzer.Run(
            quickInputs: 1800,
            new("safetensors", ["tensors/all.safetensors"], path => Use(Safetensors.Read(path)), DamageSafetensors),
            new("TorchSharp tensor", Listed("exports/torchsharp"), x => Use(TorchSharpFile.ReadTensor(x))),
            new("TorchSharp state dict", ["state.dat"], path => Use(TorchSharpFile.ReadStateDict(path))),
            RecordExport("exports/torchsharp"),
            RecordExport("training/exports/weighted-torchsharp"),
            SequenceExport("sequences/exports/torchsharp"),
            new("C data interface", ["records.json", "sequences.json"], ReadTable, DamageTable),
            new("side file", [.. Listed("exports", "*.arrow"), .. Listed("training/exports", "*.arrow")], ReadSideFile),
            new("Arrow footer", Listed(".", "*.arrow"), Count));
    }

    private static Target RecordExport(string folder)
    {
        var sound = Digest.Of(new TorchSharpExport(folder)).Columns;
        return new(folder, [.. FilesOf(folder), $"{folder}.checksums", $"{folder}.extras.arrow"], _ =>
        {
            // No checksum covers a column's name, or whether it is said to lie in the side file.
            foreach (var (name, digest) in Fuzzer.ReadAll(new TorchSharpExport(folder)).Columns)
            {
                AssertEqual(sound.GetValueOrDefault(name, digest), digest);
            }
        });
    }

    private static Target SequenceExport(string folder)
    {
        // The manifest's hashes cover the values, but not the types or any axis but the first.
        string[] Values() => [.. new TorchSharpSequences(folder).ReadBatches().SelectMany(batch =>
            batch.Tensors.Select(x => $"{batch.Count} {x.Key} {Sha256(x.Value.Bytes)}")).Order()];
        var sound = Values();
        return new("export of sequences", FilesOf(folder), _ => AssertSame(sound, Values()));
    }

    /// <summary>The manifest is listed so as to get half of the inputs.</summary>
    private static string[] FilesOf(string folder) =>
        [.. Listed(folder).SelectMany(file => new[] { file, $"{folder}.manifest.json" })];

    private static byte[] DamageSafetensors(Mutator mutator, byte[] file)
    {
        var end = 8 + BitConverter.ToInt32(file);
        var header = mutator.Json(file[8..end]);
        byte[] rewritten = [.. BitConverter.GetBytes((long)header.Length), .. header, .. file[end..]];
        return mutator.Pick([mutator.Bytes(file), rewritten]);
    }

    private static byte[] DamageTable(Mutator mutator, byte[] json) =>
        Enumerable.Repeat(json, int.MaxValue).Select(mutator.Json).First(damaged => Producer.Parse(damaged) != null);

    private static void ReadTable(string path) => Tables.Read(Producer.Parse(File.ReadAllBytes(path))!);

    /// <summary>Without the export around it, so that no checksum or manifest refuses the damage first.</summary>
    private static void ReadSideFile(string path) => Files.NameInErrors(path, () =>
    {
        var (columns, open) = SideColumnReader.Describe(path);
        using var batch = open(0);
        return Enumerable.Range(0, batch?.Count ?? 0)
            .SelectMany(row => columns.Select((_, index) => batch!.Copy(index, row)))
            .ToList();
    });

    private static void Count(string path)
    {
        using var file = File.OpenRead(path);
        AssertEqual(true, Files.NameInErrors(path, () => ArrowFooter.CountRows(file)).All(rows => rows >= 0));
    }

    private static void Use(Dictionary<string, TensorData> tensors) => tensors.Values.ToList().ForEach(Use);

    private static void Use(TensorData tensor) =>
        AssertEqual(tensor.Shape.Aggregate((double)tensor.DType.Width(), (size, n) => size * n), tensor.Bytes.Length);
}
