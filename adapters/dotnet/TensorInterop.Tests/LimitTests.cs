using System.Text;
using System.Text.Json.Nodes;

namespace TensorInterop.Tests;

public static class LimitTests
{
    public static void TensorFilesHaveLimits()
    {
        TorchSharpFile.WriteTensor("t", new TensorData(DType.Int8, [.. Enumerable.Repeat(1, 32)]));
        AssertEqual(32, TorchSharpFile.ReadTensor("t").Shape.Count);
        File.WriteAllBytes("t", [6, 33, .. Enumerable.Repeat((byte)1, 37)]);
        AssertRefused(() => TorchSharpFile.ReadTensor("t"), "at most 32 axes");
        Sparse("t", [0, 1, 0x80, 0x80, 0x80, 0x80, 0x08], 7 + (1L << 31));
        AssertRefused(() => TorchSharpFile.ReadTensor("t"), "under 2 GiB");
        Sparse("t", [1, 0x80, 0x80, 0x80, 0x10], 1 << 26);
        AssertRefused(() => TorchSharpFile.ReadStateDict("t"), "65,536 bytes in a tensor's name");
        Sparse("t", BitConverter.GetBytes(100_000_001L), 1 << 27);
        AssertRefused(() => Safetensors.Read("t"), "100,000,000 bytes in its header");
        (string, string)[] headers =
        [
            ($"{{\"__metadata__\":{new string('[', 64)}{new string(']', 64)}}}", "depth of 64"),
            ($$$"""{"a":{"dtype":"I8","shape":[{{{Ones(999)}}}],"data_offsets":[0,1]}}""", "1,1,...]"),
            ("""{"\ud800":{}}""", "damaged"),
        ];
        foreach (var (header, saying) in headers)
        {
            File.WriteAllBytes("t", [.. BitConverter.GetBytes((long)header.Length), .. Encoding.UTF8.GetBytes(header)]);
            AssertRefused(() => Safetensors.Read("t"), saying);
        }
    }

    public static void AManifestOfRecordsIsNotBelieved()
    {
        const string Folder = "exports/torchsharp";
        CopyVectors();
        void Refused(string saying, Action<JsonNode> change) =>
            AssertManifestRefused(Folder, change, () => Fuzzer.ReadAll(new TorchSharpExport(Folder)), saying);

        Refused("by the file's size", x => (x["batches"]![1]!["records"], x["records"]) = (1 << 30, (1 << 30) + 2));
        Refused("[60000,2,3,5]", x => (x["batches"]![0]!["records"], x["records"]) = (60_000, 60_001));
        Refused("found uint8[2,2,3,5]", x => x["columns"]![0]!["shape"] = new JsonArray(1, 4096, 4096));
        Refused("1 to 16777216 numbers", x => x["columns"]![0]!["shape"] = new JsonArray(2, 4096, 4096));
        Refused("under 32 axes", x => x["columns"]![3]!["shape"] = JsonNode.Parse($"[{Ones(32)}]"));
        Refused("a name of its own", x => x["columns"]![4]!["name"] = (string?)x["columns"]![3]!["name"]);
        Refused("expected planes, policy and outcome", x => x["columns"]![2]!["name"] = "outcome\n");
        Refused("dtype", x => x["columns"]![0]!.AsObject().Remove("dtype"));
        Refused("all in strings", x => x["encoding"]!["name"] = null);
        foreach (var name in new[] { "..", "a\0.planes.dat", $"{new string('a', 250)}.planes.dat", "../a.planes.dat" })
        {
            Refused("files within the folder", x => x["batches"]![0]!["files"]![0] = name);
        }
        Sparse($"{Folder}.manifest.json", [], (1 << 30) + 1);
        AssertRefused(() => _ = new TorchSharpExport(Folder), "1,073,741,824 bytes in a manifest");
        Column[] columns = [.. Column.ForRecords(DType.Bool, [1, 1, 1], 1), .. new Column[65_534]];
        AssertEqual("expected at most 65536 columns, found 65537", Column.Fault(columns));
    }

    public static void AManifestOfSequencesLeavesNothingOut()
    {
        const string Folder = "sequences/exports/torchsharp";
        CopyVectors();
        void Refused(string saying, Action<JsonNode> change) => AssertManifestRefused(
            Folder, change, () => _ = new TorchSharpSequences(Folder).ReadBatches().ToList(), saying);

        Refused("it states 3 sequences", x => x["batches"]!.AsArray().RemoveAt(1));
        Refused("all its tensors", x => x["batches"]![1]!["files"]!.AsArray().RemoveAt(1));
        Refused("expected 5 sequences", x => (x["batches"]![1]!["sequences"], x["sequences"]) = (5, 7));
    }

    public static void ATableMustAgreeWithItself()
    {
        static void Refused(Node table, string saying) => AssertRefused(() => Tables.Read(table), saying);
        static Node Nested(int depth) => new("+l", "deep", 0, null, depth == 1 ? [] : [Nested(depth - 1)]);
        static Node Timed(Node list, long steps) => list with { Metadata = new() { ["interop.time"] = $"{steps}" } };
        var (records, sequences) = (Tables.Records, Tables.Sequences);

        Refused(records with { Length = -1 }, "rows in a batch");
        Refused(records with { Offset = 1 }, "do not hold its values");
        Refused(records.With(1, x => x.With(0, values => values with { Length = 19 })), "policy do not hold");
        Refused(records.With(0, x => x with { Children = [] }), "expected one field");
        Refused(records.With(3, x => x with { Buffers = [null, [0, 9, 3], [0]] }), "game do not hold");
        Refused(records.With(1, x => x with { Metadata = new() { ["ARROW:extension:metadata"] = "{" } }), "shape of");
        Refused(records.With(3, x => Tables.Tensor("wide", 2, [4097, 4096], x with { Format = "b" })), "16777216");
        Refused(sequences.With(0, x => x with { Buffers = [null, [0, 3, 5]] }), "features_0 do not hold");
        Refused(sequences.With(0, x => Timed(x, (1 << 24) + 1)), "16,777,216 steps");
        Refused(sequences.With(3, _ => Nested(65)), "64 levels");
        Refused(sequences with { Children = new Node[65_537] }, "65,536 fields");
        var wide = Tables.Tensor("item", 0, [64], new("g", "item", 0, [null, null]));
        Refused(sequences.With(0, x => Timed(x, 1 << 24) with { Buffers = [null, []], Children = [wide] }), "2 GiB");
    }

    public static void AnArrowFooterIsNotBelieved()
    {
        static void Refused(byte[] file, string saying) =>
            AssertRefused(() => Files.NameInErrors("", () => ArrowFooter.CountRows(new MemoryStream(file))), saying);
        static FlatBuffer.Table Nested(int depth) =>
            new("deep", null, null, null, null, depth == 1 ? null : new[] { Nested(depth - 1) });

        AssertSame([80], ArrowFooter.CountRows(new MemoryStream(ArrowFile(Nested(64), rows: 80, inflated: 10))));
        Refused(ArrowFile(Nested(65)), "64 levels");
        Refused(ArrowFile(Nested(1), rows: 81, inflated: 10), "0 to 80 rows");
        Refused(ArrowFile(Nested(1), inflated: 1 << 30), "bytes inflated from 16");
        Refused(ArrowFile(Nested(1), nodes: 65_537), "65,536 arrays");
        var zone = ArrowFile(new("when", null, 10L, new FlatBuffer.Table(null, "Mars")));
        AssertSame([0], ArrowFooter.CountRows(new MemoryStream(zone)));
        zone[zone.AsSpan().IndexOf("Mars"u8) - 1] = 0x7F;
        Refused(zone, "points outside");
        Refused(ArrowFile(Nested(1), listed: 2), "bytes in a batch's header");
        Refused(ArrowFile(Nested(1), listed: 0), "leaves out a batch");
        Refused([.. ArrowFile(Nested(1))[..^10], .. BitConverter.GetBytes(1 << 30), .. "ARROW1"u8], "in its footer");
    }

    /// <summary>The metadata of a file with one compressed buffer in one batch.</summary>
    private static byte[] ArrowFile(
        FlatBuffer.Table field, long rows = 0, long inflated = 0, int listed = 1, int nodes = 1)
    {
        static byte[] Message(long kind, FlatBuffer.Table header, long body)
        {
            var message = FlatBuffer.Encode(new(4L, kind, header, body));
            return [.. BitConverter.GetBytes(-1), .. BitConverter.GetBytes(message.Length), .. message];
        }

        var schema = new FlatBuffer.Table(null, new[] { field });
        byte[] start = [.. "ARROW1\0\0"u8, .. Message(1, new(), 0)];
        var arrays = new FlatBuffer.Structs([.. Enumerable.Repeat<long[]>([rows, 0], nodes)]);
        var batch = Message(3, new(rows, arrays, new FlatBuffer.Structs([[0, 16]]), new FlatBuffer.Table()), 16);
        var blocks = Enumerable.Repeat<long[]>([start.Length, batch.Length, 16], listed);
        var footer = FlatBuffer.Encode(new(4L, schema, null, new FlatBuffer.Structs([.. blocks])));
        byte[] body = [.. BitConverter.GetBytes(inflated), .. new byte[8]];
        return [.. start, .. batch, .. body, .. footer, .. BitConverter.GetBytes(footer.Length), .. "ARROW1"u8];
    }

    private static void AssertManifestRefused(string folder, Action<JsonNode> change, Action read, string saying)
    {
        var manifest = JsonNode.Parse(File.ReadAllText(Vectors($"{folder}.manifest.json")))!;
        change(manifest);
        File.WriteAllText($"{folder}.manifest.json", manifest.ToJsonString());
        AssertRefused(read, saying);
    }

    /// <summary>The refusal must come before the memory is taken.</summary>
    private static void AssertRefused(Action read, string saying)
    {
        var before = GC.GetAllocatedBytesForCurrentThread();
        AssertThrows<InvalidDataException>(read, saying);
        AssertEqual((saying, true), (saying, GC.GetAllocatedBytesForCurrentThread() - before < 4 << 20));
    }

    private static void Sparse(string path, byte[] start, long length)
    {
        using var file = File.Create(path);
        file.Write(start);
        file.SetLength(length);
    }

    private static string Ones(int count) => string.Join(',', Enumerable.Repeat(1, count));
}
