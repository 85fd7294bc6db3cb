using System.Text.Json.Nodes;

namespace TensorInterop.Tests;

/// <summary>The vectors' Arrow files need a producer, so the Python tests run those.</summary>
public static class TrainingTests
{
    private static readonly Column[] Columns = Column.ForRecords(DType.Bool, [1, 1, 1], 3);
    private static readonly RecordEncoding Lc0 = new("lc0", Variant: "small");

    public static void BatchesOfAnExportAreThoseOfTheVectors()
    {
        foreach (var name in new[] { "lc0", "weighted" })
        {
            var batch = InOrder(new TorchSharpExport(Vectors($"training/exports/{name}-torchsharp")));
            var tensors = batch.AsTensors().Where(x => x.Key != "planes")
                .Concat(batch.Extras.Select(x => KeyValuePair.Create(x.Key, x.Value.ToTensor())));
            AssertSameTensors(Safetensors.Read(Vectors($"training/{name}.safetensors")), tensors.ToDictionary());
        }
    }

    public static void AnExportThatHoldsMarksAndANaNGivesTrainingValues()
    {
        Export(Columns, null, writer => writer.Write([1], [-1, 0.5f, float.NaN], 1));
        TorchSharpFile.WriteTensor("export/batch-000000.outcome.dat", new[,] { { float.NaN } });
        File.Delete("export.checksums");
        var records = WithEncoding("export", new JsonObject { ["name"] = "lc0" });
        var batch = InOrder(records);
        AssertSame([0, 0.5f, 0, 1], [.. batch.Policy, .. batch.PolicyMask]);
        AssertSame([0, 0], [.. batch.Outcome, .. batch.OutcomeMask]);
        AssertSame([false, true, false], batch.Extras["legal"].ToTensor().Values<bool>().ToArray());
        var stored = records.ReadBatches().Single();
        AssertSame([-1, 0.5f, float.NaN, float.NaN], [.. stored.Policy, .. stored.Outcome]);
    }

    public static void ANaNOutcomeIsStoredAsUnknown()
    {
        var stored = Export(Columns, null, writer => writer.Write([1], [1, 0, 0], float.NaN)).ReadBatches().Single();
        AssertSame([0, 0], [.. stored.Outcome, .. stored.OutcomeMask]);
    }

    public static void OnlyANumberThatIsZeroMasksARow()
    {
        (DType DType, object? Weight, float Mask)[] cases =
        [
            (DType.Float32, 0f, 0), (DType.Float64, -0.0, 0), (DType.Float16, Half.NegativeZero, 0),
            (DType.UInt32, 0u, 0), (DType.Bool, false, 0), (DType.Float32, null, 1), (DType.Float32, float.NaN, 1),
            (DType.Float32, float.Epsilon, 1), (DType.Int8, sbyte.MinValue, 1), (DType.String, "\0", 1),
        ];
        foreach (var (dtype, weight, mask) in cases)
        {
            var batch = InOrder(Export(
                [.. Columns, new("row_weight", dtype, [])], null, writer => writer.Write([1], [1, 0, 0], 1, [weight])));
            float[] found = [batch.Policy[0], batch.Clone().PolicyMask[0], batch.Outcome[0], batch.OutcomeMask[0]];
            AssertSame([mask, mask, mask, mask], found);
        }
    }

    public static void WhatCannotBeDerivedIsRefused()
    {
        AssertThrows<ArgumentException>(
            () => Export([.. Columns, new("legal", DType.Bool, [3])], Lc0, _ => { }), "--drop legal");
        var derived = Export(Columns, Lc0, _ => { }).Columns;
        AssertSame(["legal", "withheld_policy"], derived.Skip(3).Select(column => column.Name));
        var records = Export(derived, Lc0, writer =>
        {
            AssertThrows<ArgumentException>(
                () => writer.Write([1], [1, 0, -1], 1, new bool[3], new float[3]), "record 0: records with withheld");
            writer.Write([1], [1, 0, 0], 1, new bool[3], new float[3]);
        });
        AssertEqual((1, derived.Count), (records.Count, records.Columns.Count));
    }

    private static Batch InOrder(RecordDataset records) =>
        new Loader(records, 1000, new() { Shuffle = false, Symmetries = [] }).Single();

    private static TorchSharpExport Export(
        IReadOnlyList<Column> columns, RecordEncoding? encoding, Action<RecordWriter> fill)
    {
        using var writer = new TorchSharpExportWriter("export", columns, encoding, overwrite: true);
        fill(writer);
        writer.Complete();
        return new TorchSharpExport("export");
    }
}
