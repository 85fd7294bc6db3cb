using System.Text.Json;
using System.Text.Json.Nodes;

namespace TensorInterop.Tests;

public static class EncodingTests
{
    private static readonly JsonNode Vector = JsonNode.Parse(File.ReadAllText(Vectors("encodings.json")))!;
    private static readonly Column[] Square = Column.ForRecords(DType.Bool, [1, 2, 2], 5);

    public static void TheBuiltInOnesAreThoseOfTheVectors() => AssertSame(
        Vector["built_in"]!.AsObject().Select(x => Parse(x.Value)), BuiltInEncodings.ByName.Values);

    public static void AWriterCompletesOrRefusesAsTheVectorsSay()
    {
        foreach (var vector in Vector["written"]!.AsArray().OfType<JsonNode>())
        {
            void Write() => Export("export", ColumnsOf(vector), Parse(vector["encoding"]));
            // The vectors were frozen when dihedral needed a pass.
            var lacksOnlyPass = vector["planes"]!.ToJsonString() == "[2,3,3]" && (int)vector["moves"]! == 9
                && Parse(vector["encoding"])!.Symmetries == "dihedral";
            if (Parse(vector[lacksOnlyPass ? "encoding" : "stored"]) is { } stored)
            {
                Write();
                AssertEqual(stored, Manifest.Read("export", "records").Encoding);
            }
            else
            {
                AssertThrows<ArgumentException>(Write, "correct the encoding");
            }
        }
        AssertThrows<ArgumentException>(
            () => Export("export", Square, new("mine", Symmetries: "Dihedral")),
            "symmetries is 'Dihedral'; expected one of dihedral, mirror, half-turn, tables, none");
    }

    public static void AStoredOneMeansWhatTheVectorsSay()
    {
        foreach (var vector in Vector["read"]!.AsArray().OfType<JsonNode>())
        {
            Export("export", ColumnsOf(vector), null);
            AssertEqual(Parse(vector["means"]), WithEncoding("export", vector["encoding"]!).Encoding);
        }
    }

    public static void ALoaderRefusesUnknownSymmetriesUnlessTheyAreChosen()
    {
        Export("export", Square, null);
        var records = WithEncoding("export", new JsonObject { ["name"] = "mine", ["symmetries"] = "Mirror" });
        AssertThrows<ArgumentException>(() => _ = new Loader(records, 1), "'Mirror'");
        AssertEqual(Symmetry.Identity, new Loader(records, 1, new() { Symmetries = [] }).Single().Symmetries[0]);
        AssertEqual(
            Symmetry.Flip, new Loader(records, 1, new() { Symmetries = [Symmetry.Flip] }).Single().Symmetries[0]);
    }

    public static void ACopyNeitherLosesNorChangesTheEncoding()
    {
        Export("export", Square, new("lc0", Variant: "one"));
        var source = new TorchSharpExport("export");
        foreach (var other in new[] { null, source.Encoding with { Variant = "two" } })
        {
            using var writer = new TorchSharpExportWriter("copy", source.Columns, other);
            AssertThrows<ArgumentException>(() => writer.Write(source), "found lc0 (one)");
        }
    }

    private static RecordEncoding? Parse(JsonNode? json) => json.Deserialize<RecordEncoding>(Files.Json);

    private static Column[] ColumnsOf(JsonNode vector) =>
        Column.ForRecords(DType.Bool, vector["planes"].Deserialize<int[]>()!, (int)vector["moves"]!);

    private static void Export(string folder, Column[] columns, RecordEncoding? encoding)
    {
        using var writer = new TorchSharpExportWriter(folder, columns, encoding, overwrite: true);
        writer.Write(new float[columns[0].Size], new float[columns[1].Size], 0);
        writer.Complete();
    }
}
