namespace TensorInterop.Tests;

public static class IpcTests
{
    public static void TheCoreReadsTheVectorsOfRecordsToTheirDigests()
    {
        foreach (var vector in Cases("digests.json"))
        {
            var digest = Digest.Of(new ArrowDataset(Vectors($"{vector["file"]}")));
            AssertSame(
                vector["columns"]!.AsObject().Select(x => $"{x.Key} {x.Value}").Order(),
                digest.Columns.Select(x => $"{x.Key} {x.Value}").Order());
        }
    }

    public static void TheCorePadsTheVectorsOfSequences()
    {
        foreach (var file in Directory.GetFiles(Vectors("sequences"), "*.arrow"))
        {
            AssertSameTensors(
                Safetensors.Read(Path.ChangeExtension(file, "safetensors")),
                new ArrowSequences(file).ReadBatches(int.MaxValue).Single().Tensors);
        }
    }

    public static void DamageAnywhereInAFileIsRefusedOrHarmless()
    {
        var whole = File.ReadAllBytes(Vectors("examples/ragged.arrow"));
        static string Read() => string.Concat(
            new ArrowSequences("a.arrow").ReadBatches(4).Select(x => Sha256(x.Features[0].Bytes)));
        File.WriteAllBytes("a.arrow", whole);
        var (expected, random, refused) = (Read(), new Random(0), 0);
        for (var trial = 0; trial < 400; trial++)
        {
            File.WriteAllBytes("a.arrow", whole);
            Change("a.arrow", random.Next(whole.Length), 1 << random.Next(8));
            try
            {
                AssertEqual(expected, Read());
            }
            catch (InvalidDataException)
            {
                refused++;
            }
        }
        AssertEqual(true, refused > 0);
    }
}
