using System.Text.Json;
using System.Text.Json.Nodes;

namespace TensorInterop.Tests;

public static class BufferTests
{
    private static readonly JsonNode Vector = JsonNode.Parse(File.ReadAllText(Vectors("buffer.json")))!;
    private static readonly Column[] Columns =
        [.. Column.ForRecords(DType.Bool, [1, 1, 1], 1), new("id", DType.Int64, [])];

    public static void TheFrozenBufferHasItsDigestAndItsViews()
    {
        var buffer = new ArrowDataset(Vectors("buffer"));
        AssertEqual((string?)Vector["digest"], Digest.Of(buffer).ToString());
        foreach (var newest in Vector["newest"]!.AsArray().OfType<JsonNode>())
        {
            AssertSame(newest["ids"].Deserialize<double[]>()!, Values(buffer.Newest((long)newest["n"]!), "id"));
        }
        foreach (var resumed in Vector["resumed"]!.AsArray().OfType<JsonNode>())
        {
            var loader = Following(buffer, 9);
            loader.State = new(0, 0, resumed["view"].Deserialize<BufferView>());
            AssertSame(resumed["ids"].Deserialize<double[]>() ?? [], Ids(loader));
            AssertEqual((9, 2L), (Ids(loader).Length, loader.Epoch));
        }
    }

    public static void ALoaderFollowsTwoWritersAndResumesItsOwnEpoch()
    {
        using var one = new BufferWriter("replay", Columns);
        using var other = new BufferWriter("replay", Columns);
        var loader = Following(new("replay"), 4);
        AssertThrows<InvalidOperationException>(() => Ids(loader), "wait for the writers");
        Write(one, 0, 1, 2);
        Write(other, 3, 4);
        AssertSame([1, 2], Ids(loader.Take(1)));
        var state = JsonSerializer.Serialize(loader.State);
        Write(one, 5);
        AssertSame([2, 3, 4, 5], Ids(loader));
        loader.State = JsonSerializer.Deserialize<LoaderState>(state)!;
        AssertSame([3, 4], Ids(loader));
        var games = new ArrowDataset("replay").ReadBatches().Select(x => x.Extras[1].ToTensor().Values<long>()[0]);
        AssertEqual(3, games.Distinct().Count());
    }

    public static void ARefusalOrAMergeCostsNoOtherWrite()
    {
        using (var writer = new BufferWriter("replay", Columns))
        {
            Write(writer, 0);
            AssertThrows<InexactValueException>(() => writer.Write([0, 2], [1, 1], [0, 0], new long[2]));
            AssertThrows<ArgumentException>(() => writer.Write([0], [1], [0], new int[1]), "int64[] id");
            File.Delete(Listed("replay", "*.open").Single());
            Write(writer, 1);
            Write(writer, [.. Enumerable.Range(2, 9998).Select(id => (long)id)]);
        }
        var buffer = new ArrowDataset("replay");
        AssertEqual((2, 0), (Listed("replay", "*.index").Length, Listed("replay", "*.open").Length));
        Array.ForEach(Listed("replay", "log-*"), File.Delete);
        AssertSame(Enumerable.Range(0, 10_000).Select(id => (double)id), Values(buffer, "id"));
    }

    public static void OtherRecordsAndDamageAreRefused()
    {
        using var writer = new BufferWriter("replay", Columns);
        Write(writer, 0);
        Write(writer, 1);
        AssertThrows<ArgumentException>(() => _ = new BufferWriter("replay", Columns[..3]), "another folder");
        AssertThrows<ArgumentException>(() => _ = new BufferWriter("replay", Columns, new("mine")), "mine");
        Change(Listed("replay", "*.arrows").Single(), ^8);
        AssertThrows<InvalidDataException>(() => Digest.Of(new ArrowDataset("replay")), "record 1");
        Change(Listed("replay", "*.index").Single(), 0);
        AssertThrows<InvalidDataException>(() => _ = new ArrowDataset("replay"), "entry 0");
        File.Copy(Vectors("bool.arrow"), "shard.arrow");
        AssertThrows<IOException>(() => _ = new BufferWriter(".", Columns), "no replay buffer");
    }

    private static void Write(BufferWriter writer, params long[] ids) =>
        writer.Write(new float[ids.Length], new float[ids.Length], new float[ids.Length], ids);

    private static Loader Following(ArrowDataset buffer, long count) =>
        new(buffer, 2, new() { Follow = count, Shuffle = false, Symmetries = [], Columns = ["id"] });

    private static double[] Ids(IEnumerable<Batch> batches) =>
        [.. batches.SelectMany(batch => batch.Extras["id"].ToTensor().ToDoubles())];

    private static IEnumerable<double> Values(ArrowDataset records, string name) => records.ReadBatches()
        .SelectMany(batch => batch.Extras.Single(x => x.Column.Name == name).ToTensor().ToDoubles());
}
