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
        "batches" => [("batches", Batches().Select(Describe).ToList())],
        "rewrite" => [("records", Rewrite())],
        "time" => Time(),
        _ => throw new ArgumentException($"unknown task '{request.Task}'"),
    };

    private static object[] Describe(IReadOnlyDictionary<string, TensorData> tensors) =>
        [.. tensors.Select(x =>
            new { Name = x.Key, Dtype = x.Value.DType, x.Value.Shape, Sha256 = Hashes.Sha256(x.Value.Bytes) })];

    private static object[] Describe(Batch batch) =>
        [.. Describe(batch.AsTensors()), .. Describe(batch.Extras.ToDictionary(x => x.Key, x => x.Value.ToTensor()))];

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

    private Loader Loader() => new(Records(), request.BatchSize, request.Options) { Epoch = request.Epoch };

    private IEnumerable<Batch> Batches() => Loader().Take(request.Count ?? int.MaxValue);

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
        var loader = Loader();
        long Run(int epochs) => Enumerable.Range(0, epochs).Sum(_ => loader.Sum(batch => (long)batch.Count));
        Run(1);
        var clock = Stopwatch.StartNew();
        return [("records", Run(request.Epochs)), ("seconds", clock.Elapsed.TotalSeconds)];
    }
}

internal sealed record Request(
    string Task, string Route, string Path, string? OutputRoute, string? Output,
    int BatchSize, long Epoch, int? Count, int Epochs = 1)
{
    private static readonly JsonSerializerOptions Json =
        new() { PropertyNamingPolicy = JsonNamingPolicy.SnakeCaseLower };

    public LoaderOptions? Options { get; private init; }

    /// <summary>The loader's settings stand among the other keys.</summary>
    public static Request Parse(string json) =>
        JsonSerializer.Deserialize<Request>(json, Json)!
            with { Options = JsonSerializer.Deserialize<LoaderOptions>(json, Json) };
}
