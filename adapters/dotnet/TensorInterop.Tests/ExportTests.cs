namespace TensorInterop.Tests;

public static class ExportTests
{
    private static readonly Column[] Columns =
        [.. Column.ForRecords(DType.Bool, [1, 1, 2], 1), new("ply", DType.Int32, [])];

    public static void ACopyHasEveryColumnAndTheFilesThatPythonMade()
    {
        static IEnumerable<string> Content(string folder) => Listed(folder).Append($"{folder}.checksums")
            .Select(file => $"{file[folder.Length..]} {Sha256(File.ReadAllBytes(file))}");
        string[] vectors = ["exports/", "training/exports/lc0-", "training/exports/weighted-"];
        foreach (var folder in vectors.Select(name => Vectors($"{name}torchsharp")))
        {
            var source = new TorchSharpExport(folder);
            Copy(source, "copy", source.ReadBatches().First().Count);
            AssertSame(Content(folder), Content("copy"));
            AssertSame(
                Manifest.Read(folder, "records").Columns!.Select(x => (x.Name, x.Sha256)),
                Digest.Of(new TorchSharpExport("copy")).Columns.Select(x => (x.Key, x.Value)));
        }
    }

    public static void OnlyItsOwnColumnsNeedTheSideFile()
    {
        CopyVectors();
        File.Delete("exports/torchsharp.extras.arrow");
        var records = new TorchSharpExport("exports/torchsharp");
        AssertEqual(3, new Loader(records, 1).Count());
        AssertThrows<FileNotFoundException>(() => Copy(records, "copy"), "is missing, which has the columns");
        File.Copy("training/exports/lc0-torchsharp.extras.arrow", "exports/torchsharp.extras.arrow");
        AssertThrows<InvalidDataException>(() => Copy(records, "copy"), "extras.arrow: it does not match the manifest");
    }

    public static void AnExportCanReplaceItselfAndIsThenNotReadAsTheOldOne()
    {
        Write(3);
        var records = new TorchSharpExport("games");
        var digest = Digest.Of(records).ToString();
        Copy(records, "games", batchSize: 2);
        AssertEqual(digest, Digest.Of(records = new TorchSharpExport("games")).ToString());
        Write(5, overwrite: true);
        AssertThrows<InvalidDataException>(() => _ = records.ReadBatches().First(), "has changed since it was opened");
    }

    public static void ARefusedRecordLeavesTheWriterUsable()
    {
        using var writer = new TorchSharpExportWriter("games", Columns);
        AssertThrows<InexactValueException>(() => writer.Write([0, 0.5f], [1], 0, 7), "planes of record 0");
        AssertThrows<ArgumentException>(() => writer.Write([0], [1], 0, 7), "expected 2 values of planes, found 1");
        AssertThrows<ArgumentException>(() => writer.Write([0, 1], [1], 0), "expected 1 extra values, found 0");
        AssertThrows<ArgumentException>(() => writer.Write([0, 1], [1], 0, 7L), "expected int32[] ply, found int64[]");
        writer.Write([0, 1], [1], null, [null]);
        writer.Write([1, 0], [1], -1, 7);
        writer.Complete();
        var batch = new TorchSharpExport("games").ReadBatches().Single();
        AssertSame([0, 1, 1, 0, 0, -1, 0, 1], [.. batch.Planes, .. batch.Outcome, .. batch.OutcomeMask]);
        AssertSame([null, 7], batch.Extras[0].Rows.Select(row => (int?)row?[0]));
        AssertThrows<ObjectDisposedException>(() => writer.Write([0, 1], [1], 0, 7));
    }

    public static void ImpossibleColumnsAreRefused()
    {
        Column[] refused =
        [
            new("ply", DType.Int8, []), new("crc32c", DType.UInt32, []), new("", DType.Int8, []),
            new("x", DType.String, [2]), new("x", DType.BFloat16, []), new("x", DType.Int8, [1 << 20, 1 << 20]),
        ];
        Array.ForEach(refused, x =>
            AssertThrows<ArgumentException>(() => _ = new TorchSharpExportWriter("games", [.. Columns, x])));
        AssertThrows<ArgumentException>(
            () => _ = new TorchSharpExportWriter("games", Columns, new("go", Symmetries: "dihedral")), "[C,N,N]");
        AssertSame([], Directory.GetFileSystemEntries("."));
    }

    public static void NothingIsLostOrLeftBehind()
    {
        Write(3);
        var before = Directory.GetFileSystemEntries(".").Order().ToList();
        AssertThrows<IOException>(() => Write(1), "overwrite");
        using (var abandoned = new TorchSharpExportWriter("games", Columns, batchSize: 1, overwrite: true))
        {
            abandoned.Write([0, 1], [1], 0, 7);
        }
        AssertEqual(3, new TorchSharpExport("games").Count);
        Write(1, overwrite: true);
        AssertEqual(1, new TorchSharpExport("games/").Count);
        AssertSame(before, Directory.GetFileSystemEntries(".").Order());
        File.WriteAllText("games/notes.txt", "mine");
        AssertThrows<IOException>(() => Write(1, overwrite: true), "notes.txt");
    }

    public static void AFullDiskLosesNothingThoughTheWriterIsNotDisposedOf()
    {
        Write(3);
        Column[] columns = [.. Columns, new(new string('x', 5000), DType.String, [])];
        FullDisk.AssertNothingChangesUntilThereIsRoom(() =>
        {
            var writer = new TorchSharpExportWriter("games", columns, batchSize: 100, overwrite: true);
            for (var i = 0; i < 250; i++)
            {
                writer.Write([0, 1], [1], 1, i, new string('y', 100));
            }
            writer.Complete();
        });
    }

    public static void AChangedValueIsLocated()
    {
        Write(3);
        Change("games/batch-000001.planes.dat", ^1);
        var error = AssertThrows<InvalidDataException>(() => _ = new Loader(new TorchSharpExport("games"), 2).Count());
        AssertEqual(true, error.Message.Contains("record 2 (counting from 0): its planes has changed"));
        AssertEqual(2, new Loader(new TorchSharpExport("games") { Checksums = false }, 2).Count());
    }

    public static void DamageToAnyByteIsRefusedOrHarmless()
    {
        Write(2);
        var digest = Digest.Of(new TorchSharpExport("games")).ToString();
        foreach (var path in Directory.GetFiles("games").Append("games.checksums"))
        {
            for (var at = 0; at < new FileInfo(path).Length; at++)
            {
                Change(path, at, 0x81);
                try
                {
                    AssertEqual(digest, Digest.Of(new TorchSharpExport("games")).ToString());
                }
                catch (Exception e) when (e is InvalidDataException or InexactValueException)
                {
                }
                Change(path, at, 0x81);
            }
        }
    }

    private static void Copy(RecordDataset source, string folder, int batchSize = 256)
    {
        using var writer = new TorchSharpExportWriter(folder, source.Columns, source.Encoding, batchSize, true);
        writer.Write(source);
        writer.Complete();
    }

    private static void Write(int count, bool overwrite = false)
    {
        using var writer = new TorchSharpExportWriter("games", Columns, batchSize: 2, overwrite: overwrite);
        for (var i = 0; i < count; i++)
        {
            writer.Write([0, 1], [1], 1, i);
        }
        writer.Complete();
    }
}
