using System.Text.Json.Nodes;

namespace TensorInterop.Tests;

public static class PredictorTests
{
    public static void InputsGoByNameOrByOrder()
    {
        using var net = Open("tagger");
        var inputs = Stored("tagger.inputs");
        AssertSame(["steps", "best", "positive", "total"], net.Outputs.Select(port => port.Name));
        AssertClose("tagger", net.Predict(inputs));

        long[,] ids = { { 3, 1, 8, 0 }, { 5, 2, 0, 0 } };
        bool[,] mask = { { true, true, true, false }, { true, true, false, false } };
        AssertClose("tagger", net.Predict(ids, mask, inputs["offset"], TensorData.Of(1.5f)));
    }

    public static void WrongInputsAreRefused()
    {
        using var net = Open("tagger");
        AssertThrows<ArgumentException>(() => net.Predict(), "tagger.onnx: expected the inputs [int64[N,T] ids");
        (string Name, TensorData Tensor, string Saying)[] cases =
        [
            ("ofset", new float[2, 3], "expected the inputs"),
            ("offset", new double[2, 3], "expected float32[N,3] offset, found float64[2,3]"),
            ("offset", new float[3, 2], "found float32[3,2]"),
            ("offset", new float[6], "found float32[6]"),
            ("offset", new float[1, 3], "with N = 2 as before, found float32[1,3]"),
            ("ids", new long[,] { { 99, 0, 0, 0 }, { 0, 0, 0, 0 } }, "99"),
        ];
        foreach (var (name, tensor, saying) in cases)
        {
            var inputs = Stored("tagger.inputs");
            inputs[name] = tensor;
            AssertThrows<ArgumentException>(() => net.Predict(inputs), saying);
        }
    }

    public static void ABatchGivesPlanesAndExtras()
    {
        using var net = Open("net");
        var records = new TorchSharpExport(Vectors("games"));
        AssertClose("net", net.Predict(records, WholeBatch(records, "komi")));
        AssertThrows<ArgumentException>(() => net.Predict(records, WholeBatch(records)), "the column \"komi\"");
    }

    public static void AnotherEncodingIsRefused()
    {
        using var net = Open("net");
        CopyVectors();
        (string Encoding, string Saying)[] cases =
        [
            ("""{"name": "other"}""", "encoding toy, found other"),
            ("""{"name": "toy", "variant": "second"}""", "variant first, found second"),
            ("""{"name": "toy", "variant": "first", "first_row": "bottom"}""", "first row top, found bottom"),
            ("""{"name": "toy", "variant": "first", "planes": ["b", "a"]}""", "found [b, a]"),
        ];
        foreach (var (encoding, saying) in cases)
        {
            var records = WithEncoding("games", JsonNode.Parse(encoding)!);
            AssertThrows<ArgumentException>(() => net.Predict(records, WholeBatch(records, "komi")), saying);
        }
        var raw = WithEncoding("games", JsonNode.Parse("""{"name": "raw"}""")!);
        AssertClose("net", net.Predict(raw, WholeBatch(raw, "komi")));
    }

    public static void DisposingWaitsForOtherThreads()
    {
        var (net, inputs) = (Open("tagger"), Stored("tagger.inputs"));
        using var predictions = new SemaphoreSlim(0);
        var workers = Enumerable.Range(0, 4)
            .Select(_ => Task.Run(() => AssertThrows<ObjectDisposedException>(Work)))
            .ToArray();
        AssertEqual(true, Enumerable.Range(0, 100).All(_ => predictions.Wait(TimeSpan.FromMinutes(1))));
        net.Dispose();
        net.Dispose();
        Task.WaitAll(workers);

        void Work()
        {
            while (true)
            {
                AssertClose("tagger", net.Predict(inputs));
                predictions.Release();
            }
        }
    }

    public static void OtherFilesAreRefused()
    {
        AssertThrows<FileNotFoundException>(() => Open("absent"));
        AssertThrows<InvalidDataException>(() => new Predictor(Vectors("games.arrow")), "writes other models as ONNX");
    }

    private static Predictor Open(string name) => new(Vectors($"{name}.onnx"), threads: 1);

    private static Dictionary<string, TensorData> Stored(string name) =>
        Safetensors.Read(Vectors($"{name}.safetensors"));

    private static Batch WholeBatch(RecordDataset records, params string[] columns) =>
        new Loader(records, 7, new() { Shuffle = false, Columns = columns }).First();

    private static void AssertClose(string name, IReadOnlyDictionary<string, TensorData> outputs) =>
        TensorAssert.Equal(Vectors($"{name}.outputs.safetensors"), outputs, atol: 1e-5);
}
