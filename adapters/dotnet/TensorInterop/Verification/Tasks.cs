using System.Diagnostics;
using System.Text.Json;

namespace TensorInterop;

/// <summary>The tasks of <c>schemas/verify.md</c>. Each gives its result's keys and values.</summary>
internal sealed class Tasks(Request request, Func<string, IArrowFile> open)
{
    public (string Key, object Value)[] Perform() => request.Task switch
    {
        "tensors" => [("tensors", Describe(Tensors()))],
        "sequences" => [("batches", Sequences().Select(batch => Describe(batch.Tensors)).ToList())],
        "batches" => Examples() is { } examples ? Batches(examples) : Batches(Records()),
        "examples" => StoredExamples(),
        "append" => [("records", Append())],
        "rewrite" => [("records", Rewrite())],
        "time" => Time(),
        _ => throw new ArgumentException($"unknown task '{request.Task}'"),
    };

    private static object[] Describe(IReadOnlyDictionary<string, TensorData> tensors) =>
        [.. tensors.Select(x =>
            new { Name = x.Key, Dtype = x.Value.DType, x.Value.Shape, Sha256 = Hashes.Sha256(x.Value.Bytes) })];

    private static object[] Describe(Batch batch) =>
        [.. Describe(batch.AsTensors()), .. Describe(batch.Extras.ToDictionary(x => x.Key, x => x.Value.ToTensor()))];

    private static object[] Describe(ExampleBatch batch) =>
        [.. Describe("inputs", batch.Inputs), .. Describe("targets", batch.Targets), .. Describe("masks", batch.Masks)];

    private static object[] Describe(string group, IReadOnlyDictionary<string, TensorData> tensors) =>
        Describe(tensors.ToDictionary(x => $"{group}/{x.Key}", x => x.Value));

    private static bool IsTorchSharp(string? route, string other) => route == "torchsharp" || route == other
        ? route != other
        : throw new ArgumentException($"unknown route '{route}'; choose from {other}, torchsharp");

    private Dictionary<string, TensorData> Tensors()
    {
        var tensors = IsTorchSharp(request.Route, "safetensors")
            ? TorchSharpFile.ReadStateDict(request.Path)
            : Safetensors.Read(request.Path);
        if (request.Output != null)
        {
            var route = request.OutputRoute ?? request.Route;
            Action<string, Dictionary<string, TensorData>> write =
                IsTorchSharp(route, "safetensors") ? TorchSharpFile.WriteStateDict : Safetensors.Write;
            write(request.Output, tensors);
        }
        return tensors;
    }

    private IEnumerable<SequenceBatch> Sequences() => IsTorchSharp(request.Route, "arrow")
        ? new TorchSharpSequences(request.Path).ReadBatches()
        : new ArrowSequences(request.Path, open).ReadBatches(request.BatchSize);

    private RecordDataset Records() => IsTorchSharp(request.Route, "arrow")
        ? new TorchSharpExport(request.Path)
        : new ArrowDataset(request.Path, open);

    /// <summary>Null for records.</summary>
    private ExampleDataset? Examples()
    {
        var first = IsTorchSharp(request.Route, "arrow") ? null : ArrowShards.Listed(request.Path).FirstOrDefault();
        var schema =
            first == null ? null : Files.NameInErrors(first, () => ArrowField.Import(open(first).ExportSchema));
        return schema?.Metadata.GetValueOrDefault("interop.kind") switch
        {
            "examples" => new ArrowExamples(request.Path, open),
            "sequences" => new ArrowSequences(request.Path, open),
            _ => null,
        };
    }

    private (string, object)[] StoredExamples()
    {
        if (IsTorchSharp(request.Route, "arrow"))
        {
            return [("batches", new TorchSharpExamples(request.Path).ReadTensors().Select(Describe).ToList())];
        }
        var digest = Digest.Of(new ArrowExamples(request.Path, open));
        return [("records", digest.Records), ("columns", digest.Columns)];
    }

    private (string, object)[] Batches(ExampleDataset examples) =>
        Batches(new ExampleLoader(examples, request.BatchSize, request.Options), Describe);

    private (string, object)[] Batches(RecordDataset records) =>
        Batches(new Loader(records, request.BatchSize, request.Options), Describe);

    private (string, object)[] Batches<T>(Loader<T> loader, Func<T, object[]> describe)
    {
        loader.State = new(request.Epoch, request.Skip, request.View);
        var (batches, view) = (new List<object[]>(), request.View);
        foreach (var batch in loader.Take(request.Count ?? int.MaxValue))
        {
            batches.Add(describe(batch));
            view = loader.State.View;
        }
        return view == null ? [("batches", batches)] : [("batches", batches), ("view", view)];
    }

    private long Append()
    {
        var records = Records();
        using var writer = new BufferWriter(request.Output ?? "", records.Columns, records.Encoding);
        using var acknowledged = request.Acknowledged == null
            ? Stream.Null
            : new FileStream(request.Acknowledged, FileMode.Append, FileAccess.Write, FileShare.Read, bufferSize: 0);
        var games = Widening.Copies(records, request.Rows).ToList();
        foreach (var game in Enumerable.Repeat(games, request.Repeats).SelectMany(all => all))
        {
            writer.Write(game);
            acknowledged.WriteByte(0);
        }
        return writer.Count;
    }

    private long Rewrite()
    {
        var records = Records();
        using var writer = new TorchSharpExportWriter(request.Output ?? "", records.Columns, records.Encoding);
        writer.Write(records);
        writer.Complete();
        return writer.Count;
    }

    private (string, object)[] Time()
    {
        var options = request.Options! with { ReuseMemory = true };
        var counts = Examples() is { } examples
            ? new ExampleLoader(examples, request.BatchSize, options) { Epoch = request.Epoch }.Select(x => x.Count)
            : new Loader(Records(), request.BatchSize, options) { Epoch = request.Epoch }.Select(x => x.Count);
        long Run(int epochs) => Enumerable.Range(0, epochs).Sum(_ => counts.Sum(count => (long)count));
        Run(1);
        var clock = Stopwatch.StartNew();
        return [("records", Run(request.Epochs)), ("seconds", clock.Elapsed.TotalSeconds)];
    }
}

internal sealed record Request(
    string Task, string Route, string Path, string? OutputRoute, string? Output,
    int BatchSize, long Epoch, int? Count, long Skip, BufferView? View,
    int Rows, string? Acknowledged, int Repeats = 1, int Epochs = 1)
{
    private static readonly JsonSerializerOptions Json =
        new() { PropertyNamingPolicy = JsonNamingPolicy.SnakeCaseLower };

    public LoaderOptions? Options { get; private init; }

    /// <summary>The loader's settings stand among the other keys.</summary>
    public static Request Parse(string json) =>
        JsonSerializer.Deserialize<Request>(json, Json)!
            with { Options = JsonSerializer.Deserialize<LoaderOptions>(json, Json) };
}
