using System.Text.Json;

namespace TensorInterop.Tests;

public static class LoaderTests
{
    private static readonly RecordEncoding Dihedral = new("test", Symmetries: "dihedral");
    private static readonly Column[] OnePoint = Column.ForRecords(DType.Bool, [1, 1, 1], 2);

    public static void TheOrderIsThatOfTheVectors()
    {
        var json = new JsonSerializerOptions { PropertyNamingPolicy = JsonNamingPolicy.SnakeCaseLower };
        var datasets =
            Cases("order.json").Select(x => (int)x["records"]!).Distinct().ToDictionary(n => n, n => Numbered(n));
        foreach (var vector in Cases("order.json"))
        {
            var loader = new Loader(datasets[(int)vector["records"]!], 1000, vector.Deserialize<LoaderOptions>(json));
            var pairs = new List<byte>();
            foreach (var batch in loader.Batches((long)vector["epoch"]!))
            {
                AssertSame(batch.Index.ToArray(), batch.Outcome.ToArray().Select(outcome => (long)outcome));
                for (var row = 0; row < batch.Count; row++)
                {
                    pairs.AddRange([.. BitConverter.GetBytes(batch.Index[row]), (byte)batch.Symmetries[row]]);
                }
            }
            AssertEqual((string?)vector["sha256"], Sha256(pairs.ToArray()));
        }
    }

    public static void TheSymmetriesTurnPlanesPolicyAndExtras()
    {
        string[] turned =
        [
            "012 345 678", "258 147 036", "876 543 210", "630 741 852",
            "036 147 258", "678 345 012", "852 741 630", "210 543 876",
        ];
        float[] points = [0, 1, 2, 3, 4, 5, 6, 7, 8];
        Column[] columns =
        [
            .. Column.ForRecords(DType.UInt8, [1, 3, 3], 10),
            new("odd", DType.Bool, [10]),
            new("own", DType.Int16, [3, 3]),
        ];
        float[] policy = [.. points, 9];
        var records = Export("turned", columns, writer => writer.Write(
            points, policy, null, Array.ConvertAll(policy, x => x % 3 == 0), Array.ConvertAll(points, x => (short)x)));
        foreach (var symmetry in Enum.GetValues<Symmetry>())
        {
            var batch = new Loader(records, 1, new() { Symmetries = [symmetry], Columns = ["odd", "own"] }).Single();
            float[] expected = [.. turned[(int)symmetry].Where(char.IsDigit).Select(digit => digit - '0')];
            AssertSame(expected, batch.Planes.ToArray());
            AssertSame([.. expected, 9], batch.Policy.ToArray());
            AssertSame(expected, batch.Extras["own"].ToTensor().ToDoubles().Select(x => (float)x));
            AssertSame(
                [.. expected.Select(x => x % 3 == 0), true], batch.Extras["odd"].ToTensor().Values<bool>().ToArray());
            AssertEqual((0f, 0f), (batch.Outcome[0], batch.OutcomeMask[0]));
        }
    }

    public static void BitsTurnAsFloatsDoOnEveryBoard()
    {
        var random = new Random(0);
        foreach (var side in new[] { 1, 2, 8, 9, 16, 19, 25, 32, 33 })
        {
            float[] planes = [.. Enumerable.Range(0, 3 * side * side).Select(_ => random.Next(2))];
            float[] Load(DType dtype)
            {
                var columns = Column.ForRecords(dtype, [3, side, side], side * side + 1);
                var records = Export($"{dtype}{side}", columns, writer =>
                {
                    for (var i = 0; i < 24; i++)
                    {
                        writer.Write(planes, new float[side * side + 1], 0);
                    }
                });
                var batch = new Loader(records, 24).Single();
                AssertEqual(8, batch.Symmetries.ToArray().Distinct().Count());
                return batch.Planes.ToArray();
            }
            AssertEqual(true, Load(DType.Float32).SequenceEqual(Load(DType.Bool)));
        }
    }

    public static void LoopsRunEpochAfterEpochAndCanResume()
    {
        static string[] Indices(IEnumerable<Batch> batches) =>
            [.. batches.Select(x => string.Join(',', x.Index.ToArray()))];
        var records = Numbered(10);
        var loader = new Loader(records, 4);
        AssertEqual(3, loader.BatchCount);
        AssertSame(["0,4,7,5", "1,9,8,6", "2,3"], Indices(loader));
        AssertSame(Indices(loader.Batches(1)), Indices(loader));
        AssertEqual(2, loader.Epoch);
        AssertSame(["2,3"], Indices(loader.Batches(0, skip: 2)));
        AssertSame([], Indices(loader.Batches(0, skip: 3)));
        AssertSame(["0,4,7,5", "1,9,8,6"], Indices(new Loader(records, 4, new() { DropLast = true })));
        AssertSame([], Indices(new Loader(Numbered(0), 4, new() { Window = null })));
    }

    public static void EveryLoopThatTookABatchUsesUpItsEpoch()
    {
        static string First(IEnumerable<Batch> batches) => string.Join(',', batches.First().Index.ToArray());
        var loader = new Loader(Numbered(100), 50);
        void AssertNextIs(long epoch) =>
            AssertEqual((First(loader.Batches(epoch)), epoch), (First(loader), loader.Epoch));

        loader.GetEnumerator().Dispose();
        AssertNextIs(0);
        AssertNextIs(1);
        AssertEqual(2, loader.Take(2).ToList().Count);
        AssertNextIs(3);
        using var open = loader.GetEnumerator();
        open.MoveNext();
        AssertNextIs(5);
        loader.Epoch = 4;
        AssertEqual((true, false), (open.MoveNext(), open.MoveNext()));
        AssertNextIs(4);
    }

    public static void TheBatchCountIsThatOfTheRunningLoopOrTheNext()
    {
        var loader = new Loader(Numbered(100), 1, new() { Sample = 0.5 });
        for (var epoch = 0; epoch < 4; epoch++)
        {
            var count = loader.Batches(epoch).LongCount();
            AssertEqual((count, count), (loader.BatchCount, loader.Select(_ => loader.BatchCount).First()));
        }
    }

    public static void AnEpochThatSamplingLeavesEmptyIsUsedUp()
    {
        var loader = new Loader(Numbered(1), 1, new() { Sample = 1e-9 });
        AssertEqual((false, false, 2L), (loader.Any(), loader.Any(), loader.Epoch));
    }

    public static void BatchesStayValidUnlessReuseIsAskedFor()
    {
        var records = Numbered(10);
        AssertSame([0, 4, 7, 5], new Loader(records, 4).ToList()[0].Outcome.ToArray());
        var loader = new Loader(records, 4, new() { ReuseMemory = true });
        AssertSame([0, 4, 7, 5], loader.Select(batch => batch.Clone()).ToList()[0].Outcome.ToArray());
        AssertThrows<InvalidOperationException>(() => _ = loader.ToList()[0].Planes, "Clone");
    }

    public static void ImpossibleSettingsAreRefused()
    {
        var records = Numbered(1);
        LoaderOptions[] refused =
        [
            new() { Window = 0 }, new() { Sample = 0 }, new() { Sample = double.NaN }, new() { Rank = 1 },
            new() { WorldSize = 0 }, new() { Symmetries = [(Symmetry)8] }, new() { Columns = ["policy"] },
        ];
        Array.ForEach(refused, options => AssertThrows<ArgumentException>(() => _ = new Loader(records, 1, options)));
        AssertThrows<ArgumentException>(() => _ = new Loader(records, 0));
        var oblong = new TorchSharpExport(Vectors("exports/torchsharp"));
        var chess = Export("chess", records.Columns, _ => { }, new("chess", Symmetries: "none"));
        AssertThrows<ArgumentException>(
            () => _ = new Loader(oblong, 1, new() { Symmetries = [Symmetry.Flip] }), "[C,N,N]");
        AssertThrows<ArgumentException>(
            () => _ = new Loader(chess, 1, new() { Symmetries = [Symmetry.Flip] }), "chess");
    }

    /// <summary>Each record's outcome is its index.</summary>
    private static TorchSharpExport Numbered(int count) => Export($"{count}", OnePoint, writer =>
    {
        for (var i = 0; i < count; i++)
        {
            writer.Write([i % 2], [0, 1], i);
        }
    });

    private static TorchSharpExport Export(
        string folder, IReadOnlyList<Column> columns, Action<RecordWriter> fill, RecordEncoding? encoding = null)
    {
        using var writer = new TorchSharpExportWriter(folder, columns, encoding ?? Dihedral, batchSize: 3000);
        fill(writer);
        writer.Complete();
        return new TorchSharpExport(folder);
    }
}
