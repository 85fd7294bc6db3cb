using System.Text.Json;
using System.Text.Json.Nodes;

namespace TensorInterop.Tests;

public static class SymmetryTests
{
    private static readonly JsonNode Vector = JsonNode.Parse(File.ReadAllText(Vectors("symmetries.json")))!;

    public static void EveryColumnTurnsAsTheVectorsSayAlsoAfterARewrite()
    {
        foreach (var path in Listed(Vectors("symmetries"), "*.arrow"))
        {
            var source = new ArrowDataset(path);
            var expected = Safetensors.Read(Path.ChangeExtension(path, "safetensors"));
            using var writer = new TorchSharpExportWriter("copy", source.Columns, source.Encoding, overwrite: true);
            writer.Write(source);
            writer.Complete();
            AssertEqual(2, Manifest.Read("copy", "records").Version);
            foreach (var records in new RecordDataset[] { source, new TorchSharpExport("copy") })
            {
                AssertSameTensors(expected, expected.Keys.ToDictionary(x => x, x => Turned(records, x.Split('.'))));
            }
        }
    }

    public static void TheRolesAreThoseOfTheVectors()
    {
        foreach (var vector in Vector["roles"]!.AsArray().OfType<JsonNode>())
        {
            var columns = ColumnsOf(vector, DType.Bool);
            var encoding = vector["encoding"].Deserialize<RecordEncoding>(Files.Json)!.AsRead(columns);
            var column = vector["column"].Deserialize<ListedColumn>(Files.Json)!.ToColumn();
            string Role() => ColumnRoles.Of(column, new Board(columns), encoding, given: null).Role;
            if ((string?)vector["role"] is { } role)
            {
                AssertEqual(role, Role());
            }
            else
            {
                AssertThrows<ArgumentException>(() => Role(), column.Name);
            }
        }
    }

    public static void TheDefaultWindowsAreThoseOfTheVectors()
    {
        foreach (var vector in Vector["windows"]!.AsArray().OfType<JsonNode>())
        {
            var columns = ColumnsOf(vector, vector["planes"].Deserialize<DType>(Files.Json));
            AssertEqual((long)vector["window"]!, Order.DefaultWindow(columns));
        }
    }

    private static Column[] ColumnsOf(JsonNode vector, DType planes) =>
        Column.ForRecords(planes, vector["shape"].Deserialize<int[]>()!, (int)vector["moves"]!);

    /// <param name="key">A symmetry's number and a column.</param>
    private static TensorData Turned(RecordDataset records, string[] key)
    {
        string[] extras = key[1] is "planes" or "policy" ? [] : [key[1]];
        LoaderOptions options = new() { Shuffle = false, Symmetries = [(Symmetry)int.Parse(key[0])], Columns = extras };
        var batch = new Loader(records, (int)records.Count, options).Single();
        return extras is [] ? batch.AsTensors()[key[1]] : batch.Extras[key[1]].ToTensor();
    }
}
