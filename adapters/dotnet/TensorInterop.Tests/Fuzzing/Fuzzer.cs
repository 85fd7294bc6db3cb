namespace TensorInterop.Tests;

/// <summary>A reader, and the files to damage for it, one at a time and in place.</summary>
/// <param name="Read">It throws if what it read cannot be right.</param>
/// <param name="Damage">By default JSON is changed as JSON, and other files as bytes.</param>
internal sealed record Target(
    string Name, string[] Files, Action<string> Read, Func<Mutator, byte[], byte[]>? Damage = null);

/// <summary>
/// <c>INTEROP_FUZZ_INPUTS</c> sets the number of inputs, which the targets share equally, and
/// <c>INTEROP_FUZZ_SEED</c> the seed.
/// </summary>
internal static class Fuzzer
{
    private const long MostBytes = 64 << 20;
    private static readonly TimeSpan Patience = TimeSpan.FromSeconds(30);

    public static void Run(int quickInputs, params Target[] targets)
    {
        var (inputs, seed) = (Setting("INTEROP_FUZZ_INPUTS") ?? quickInputs, Setting("INTEROP_FUZZ_SEED") ?? 0);
        foreach (var target in targets)
        {
            Run(target, (inputs + targets.Length - 1) / targets.Length, seed);
        }
    }

    /// <summary>Runs the rest of the dataset's readers too, and gives its digest.</summary>
    public static Digest ReadAll(RecordDataset records)
    {
        // A damaged encoding still opens, but a loader refuses symmetries that are unknown or do not fit.
        var (shape, moves) = (records.Columns[0].Shape, records.Columns[1].Size);
        var fits = shape[1] == shape[2] && moves == shape[1] * shape[2] + 1;
        var options = new LoaderOptions
        {
            Columns = [.. records.Columns.Skip(3).Select(column => column.Name)],
            ColumnRoles = records.Columns.Where(x => x.DType < DType.Float16).ToDictionary(x => x.Name, _ => "fixed"),
            Symmetries = fits && records.Encoding.Symmetries == "dihedral" ? null : [],
        };
        var loaded = new Loader(records, 2, options).Sum(batch => (long)batch.Count);
        var digest = Digest.Of(records);
        AssertEqual((records.Count, records.Count), (loaded, digest.Records));
        return digest;
    }

    private static void Run(Target target, int inputs, int seed)
    {
        var (mutator, refused, current) = (new Mutator(new Random(seed)), 0, "");
        using var watchdog = new Timer(_ => Environment.FailFast($"{current} hangs"));
        Array.ForEach(target.Files, target.Read);
        for (var input = 0; input < inputs; input++)
        {
            var path = mutator.Pick(target.Files);
            var (sound, damaged) = (File.ReadAllBytes(path), Array.Empty<byte>());
            do
            {
                damaged = target.Damage?.Invoke(mutator, sound)
                    ?? (path.EndsWith(".json") ? mutator.Json(sound) : mutator.Bytes(sound));
            }
            while (damaged.SequenceEqual(sound));
            Overwrite(path, damaged);
            current = $"{target.Name}: input {input} of seed {seed}, {Path.GetFullPath(path)},";
            watchdog.Change(Patience, Timeout.InfiniteTimeSpan);
            refused += IsRefused(target, path, current) ? 1 : 0;
            Overwrite(path, sound);
        }
        Console.WriteLine($"{target.Name}: {inputs} inputs, {refused} refused, {inputs - refused} read");
    }

    private static bool IsRefused(Target target, string path, string input)
    {
        var (before, refused) = (GC.GetTotalAllocatedBytes(), false);
        try
        {
            target.Read(path);
        }
        catch (Exception e)
        {
            // A changed name in a manifest is that of a missing file.
            refused = e is InvalidDataException or InexactValueException or FileNotFoundException
                && e.GetBaseException() is not OutOfMemoryException;
            if (!refused)
            {
                throw new InvalidOperationException($"{input} failed", e);
            }
        }
        var bytes = GC.GetTotalAllocatedBytes() - before;
        return bytes <= MostBytes ? refused : throw new InvalidOperationException($"{input} took {bytes} bytes");
    }

    /// <summary>Emptying a file first would make some file systems write it through to the disk.</summary>
    private static void Overwrite(string path, byte[] bytes)
    {
        using var file = File.OpenWrite(path);
        file.Write(bytes);
        file.SetLength(bytes.Length);
    }

    private static int? Setting(string name) =>
        Environment.GetEnvironmentVariable(name) is { Length: > 0 } text ? int.Parse(text) : null;
}
