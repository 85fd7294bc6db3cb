using System.Runtime.InteropServices;
using System.Text.Json;
using System.Text.Json.Nodes;

namespace TensorInterop.Tests;

public static class ExampleTests
{
    public static void TheTasksGiveTheResultsOfTheVectors()
    {
        static IEnumerable<string> Spelled(JsonNode result) => result["columns"] is JsonObject columns
            ? columns.Select(x => $"{x.Key} {x.Value}").Order()
            : result["batches"]!.AsArray().SelectMany(batch => batch!.AsArray()
                .Select(x => $"{x!["name"]} {x["dtype"]} {x["shape"]!.ToJsonString()} {x["sha256"]}").Order());

        var all = Cases("examples/tasks.json");
        foreach (var vector in all.Where(x => $"{x["task"]!["route"]}" is "arrow" or "torchsharp"))
        {
            var task = vector["task"]!;
            task["path"] = Vectors($"examples/{task["path"]}");
            var found = JsonNode.Parse(Verifier.Perform(task.ToJsonString(), IpcFile.Open))!;
            AssertEqual(null, (string?)found["error"]);
            AssertSame(Spelled(vector["result"]!), Spelled(found));
        }
    }

    public static void TheBucketsAreThoseOfTheVectors()
    {
        foreach (var vector in Cases("buckets.json"))
        {
            var options = vector.Deserialize<LoaderOptions>(Files.Json)!;
            var order = new Order((long)vector["records"]!, options, (long)vector["epoch"]!);
            var share = new List<long>();
            foreach (var (_, part, position) in order.Windows())
            {
                order.Bucket(part, position, (int)vector["batch_size"]!, r => 3 + (int)(7919 * r % 37));
                share.AddRange(part);
            }
            AssertEqual((string?)vector["sha256"], Sha256(MemoryMarshal.AsBytes<long>(share.ToArray())));
        }
    }

    public static void SequencesResumeFromASavedStateButNotWithOtherSettings()
    {
        static ExampleLoader Load(int bucket) =>
            new(new ArrowSequences(Vectors("examples/ragged.arrow")), 2, new() { Bucket = bucket });
        var loader = Load(64);
        AssertEqual(2, loader.Take(2).ToList().Count);
        var state = JsonSerializer.Deserialize<LoaderState>(JsonSerializer.Serialize(loader.State))!;
        var resumed = Load(64);
        resumed.State = state;
        AssertSame(loader.Batches(0).Skip(2).SelectMany(x => x.Index), resumed.SelectMany(x => x.Index));
        AssertEqual((1L, 0L), (resumed.State.Epoch, resumed.State.Batch));
        AssertThrows<ArgumentException>(() => Load(0).State = state, "bucket 64");
    }

    public static void InputsAndTargetsAreChosenByName()
    {
        var examples = new ArrowExamples(Vectors("examples/several.arrow"));
        var loader = new ExampleLoader(examples, 4, new() { Inputs = ["bool", "int8"], Targets = ["age", "animal"] });
        var batch = loader.First();
        AssertSame(
            ["bool", "int8", "age", "animal", "age"],
            [.. batch.Inputs.Keys, .. batch.Targets.Keys, .. batch.Masks.Keys]);
        AssertSame(["cat", "dog", "émeu"], loader.Roles.Classes["animal"]);
        AssertThrows<ArgumentException>(() => _ = new ExampleLoader(examples, 4, new() { Inputs = ["age"] }), "'age'");
    }

    public static void AChangedValueInAnExportIsFound()
    {
        CopyVectors();
        Change("examples/exports/several-torchsharp/batch-000001.animal.dat", ^8);
        var export = new TorchSharpExamples("examples/exports/several-torchsharp");
        AssertThrows<InvalidDataException>(() => _ = export.ReadBatches().Count(), "record 7 (counting from 0)");
    }

    public static void BatchesInAListAreThoseOfTheExport()
    {
        var kept = new ExampleLoader(new ArrowExamples(Vectors("examples/images.arrow")), 4, new() { Shuffle = false });
        var exported = new TorchSharpExamples(Vectors("examples/exports/images-torchsharp")).ReadBatches();
        AssertSame(
            exported.SelectMany(x => x.Inputs["image"].ToDoubles()),
            kept.ToList().SelectMany(x => x.Inputs["image"].ToDoubles()));
    }
}
