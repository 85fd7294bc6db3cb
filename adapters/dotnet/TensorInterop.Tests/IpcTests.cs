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

    public static void AnLz4FrameFromArrowInflatesAndNoPartOfItDoes()
    {
        var frame = Convert.FromHexString(
            "04224D186040821F0000003F6162630300FFFF44F005000102030405060708090A0B0C0D0E0F1011121300000000");
        byte[] expected = [.. Enumerable.Range(0, 620).Select(i => (byte)(i < 600 ? 'a' + i % 3 : i - 600))];
        var found = new byte[expected.Length];
        Lz4Frame.Decompress(frame, found);
        AssertSame(expected, found);
        for (var length = 0; length < frame.Length; length++)
        {
            AssertThrows<FormatException>(() => Lz4Frame.Decompress(frame.AsSpan(0, length), found));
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
