namespace TensorInterop.Tests;

public static class ShardTests
{
    public static void AFolderHasOnlyItsVisibleArrowFilesInNaturalOrder()
    {
        string[] shards = ["./part-2.arrow", "./part-10.arrow"];
        string[] others = ["manifest.json", ".part-1.arrow", ".lock", "part-3.arrow.partial", "part-4.arrow.tmp"];
        Array.ForEach([.. shards, .. others], name => File.WriteAllText(name, "{}"));
        Directory.CreateDirectory(".work.arrow");
        File.WriteAllText(Path.Join(Directory.CreateDirectory("_temporary").Name, "part-5.arrow"), "{}");
        using var producer = new Producer(Tables.Records);
        var opened = new List<string>();
        var records = new ArrowDataset(".", path =>
        {
            opened.Add(path.Replace('\\', '/'));
            return producer;
        });
        AssertSame(shards, opened);
        AssertEqual(4, Fuzzer.ReadAll(records).Records);
    }

    public static void NoOutputBecomesAShardOfItsOwnSource()
    {
        File.WriteAllText("part-1.arrow", "{}");
        using var producer = new Producer(Tables.Records);
        var records = new ArrowDataset(".", _ => producer);
        using var among = new TorchSharpExportWriter("all", records.Columns, records.Encoding);
        AssertThrows<ArgumentException>(() => among.Write(records), "all.extras.arrow would lie among the shards");
        using var below = new TorchSharpExportWriter("exports/all", records.Columns, records.Encoding);
        below.Write(records);
        AssertEqual(2, below.Count);
    }
}
