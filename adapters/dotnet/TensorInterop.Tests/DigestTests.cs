using System.Text.Json.Nodes;

namespace TensorInterop.Tests;

/// <summary>The Arrow route needs a producer, so the Python tests run it over the same vectors.</summary>
public static class DigestTests
{
    public static void TheWorkedExampleHasItsDigestAndChecksums()
    {
        var expected = Vector("example.arrow");
        var crcs = new List<uint>();
        AssertEqual((string?)expected["digest"], Digest.Of(new Example(), crcs.Add).ToString());
        AssertEqual((uint?)expected["checksums"]![1], crcs[3] + crcs[4] + crcs[5]);
    }

    public static void AValueThatIsNoBitIsLocated()
    {
        foreach (var value in new[] { 0.5f, -0.0f, 2, -1, float.NaN })
        {
            var example = new Example();
            example.Batch.Planes[17] = value;
            var error = AssertThrows<InexactValueException>(() => Digest.Of(example));
            AssertEqual(("planes", 1L), (error.Column, error.Record));
        }
    }

    public static void EveryPlaceOfAWideRecordIsNarrowedExactly()
    {
        foreach (var (dtype, most) in new[] { (DType.Bool, 1), (DType.UInt8, 255) })
        {
            float[] planes = [.. Enumerable.Range(0, 43).Select(i => i * 37 % (most + 1))];
            using var writer = new TorchSharpExportWriter($"{dtype}", Column.ForRecords(dtype, [1, 1, 43], 1));
            foreach (var wrong in new[] { 0.5f, -0.0f, most + 1, -1, 1e30f, float.Epsilon, float.NaN })
            {
                for (var at = 0; at < planes.Length; at++)
                {
                    float[] changed = [.. planes[..at], wrong, .. planes[(at + 1)..]];
                    AssertThrows<InexactValueException>(() => writer.Write(changed, [1], 0));
                }
            }
            writer.Write(planes, [1], 0);
            writer.Complete();
            AssertSame(planes, new TorchSharpExport($"{dtype}").ReadBatches().Single().Planes);
        }
    }

    public static void ADigestReusesItsMemoryAndIsThatOfFreshBatches()
    {
        const int Records = 1000, Size = 18 * 19 * 19;
        using var writer = new TorchSharpExportWriter("games", Column.ForRecords(DType.Bool, [18, 19, 19], 1));
        for (var i = 0; i < Records; i++)
        {
            var planes = new float[Size];
            planes[i] = 1;
            writer.Write(planes, [i], i % 7 == 0 ? null : i);
        }
        writer.Complete();
        var export = new TorchSharpExport("games");
        var expected = Digest.Of(new Fresh(export)).ToString();
        var before = GC.GetAllocatedBytesForCurrentThread();
        AssertEqual(expected, Digest.Of(export).ToString());
        AssertEqual(true, GC.GetAllocatedBytesForCurrentThread() - before < Records * Size);
    }

    public static void AnOutcomeUnderItsMaskIsLocated()
    {
        var example = new Example();
        example.Batch.Outcome[1] = 1;
        var error = AssertThrows<InexactValueException>(() => Digest.Of(example));
        AssertEqual(("outcome", 1L), (error.Column, error.Record));
    }

    public static void AnExportHasTheDigestsOfItsSource()
    {
        var digest = Digest.Of(new TorchSharpExport(Vectors("exports/torchsharp")));
        AssertEqual(7, digest.Columns.Count);
        foreach (var (name, hex) in digest.Columns)
        {
            AssertEqual((string?)Vector("extras.arrow")["columns"]![name], hex);
        }
    }

    public static void AnExportOfAnotherFormatIsRefused()
    {
        var folder = Vectors("exports/gotch");
        var error = AssertThrows<InvalidDataException>(() => _ = new TorchSharpExport(folder));
        AssertEqual(true, error.Message.EndsWith("expected torchsharp version 1 or 2, found 'gotch' version 1"));
    }

    private static JsonNode Vector(string file) => Cases("digests.json").Single(x => (string?)x["file"] == file);

    private sealed class Fresh(RecordDataset records) : IRecordSource
    {
        public IReadOnlyList<Column> Columns => records.Columns;

        public IEnumerable<RecordBatch> ReadBatches() => records.ReadBatches().ToList();
    }

    private sealed class Example : IRecordSource
    {
        public RecordBatch Batch { get; } = new(
            Planes: [1, 0, 0, 0, 1, 1, 0, 0, 1, 0, 1, 0, 0, 0, 0, 0, 0, 0],
            Policy: [0.125f, 0.5f, 0.375f, 0.25f, 0.5f, 0.25f],
            Outcome: [-1, 0],
            OutcomeMask: [1, 0],
            Extras: []);

        public IReadOnlyList<Column> Columns { get; } =
        [
            new("planes", DType.Bool, [1, 3, 3]),
            new("policy", DType.Float32, [3]),
            new("outcome", DType.Float32, []),
        ];

        public IEnumerable<RecordBatch> ReadBatches() => [Batch];
    }
}
