using System.Text.RegularExpressions;

namespace TensorInterop;

/// <summary>A hidden place beside the destination to write in, so that a failure loses nothing.</summary>
internal sealed class Staging : IDisposable
{
    private readonly string destination, stage;
    private readonly bool overwrite;
    private readonly string[] companions;
    private bool hasOnlyCopy;

    /// <param name="companions">For a folder: the suffixes of the files beside it, which arrive in this order.</param>
    public Staging(string destination, bool overwrite, params string[] companions)
    {
        (this.destination, this.overwrite, this.companions) = (Files.Resolve(destination), overwrite, companions);
        RequireFree();
        stage = Path.Join(Path.GetDirectoryName(this.destination), $".{Guid.NewGuid():N}.partial");
        Target = Path.Join(stage, "new");
        Directory.CreateDirectory(IsFolder ? Target : stage);
    }

    /// <summary>The file to create, or an empty folder.</summary>
    public string Target { get; }

    /// <summary>The full path at which <see cref="Target"/> will arrive.</summary>
    public string Destination => destination;

    private bool IsFolder => companions.Length > 0;

    private string[] Suffixes => ["", .. companions];

    public static void Replace(string path, Action<Stream> write)
    {
        using var staging = new Staging(path, overwrite: true);
        using (var file = File.Open(staging.Target, FileMode.CreateNew))
        {
            write(file);
        }
        staging.Commit();
    }

    public void Commit()
    {
        RequireFree();
        if (!IsFolder)
        {
            File.Move(Target, destination, overwrite);
            return;
        }
        // The manifest leaves first and arrives last, so it never describes a half-moved export.
        var leaving = Enumerable.Reverse(Suffixes).Select(x => (destination + x, Path.Join(stage, "old" + x)));
        var arriving = Suffixes.Select(x => (Target + x, destination + x));
        var done = new Stack<(string From, string To)>();
        try
        {
            foreach (var (from, to) in leaving.Concat(arriving).Where(move => Path.Exists(move.Item1)))
            {
                Directory.Move(from, to);
                done.Push((from, to));
            }
        }
        catch
        {
            // Should the way back fail too, the stage has the only copy of what was there, and must stay.
            hasOnlyCopy = true;
            foreach (var (from, to) in done)
            {
                Directory.Move(to, from);
            }
            hasOnlyCopy = false;
            throw;
        }
    }

    public void Dispose()
    {
        if (!hasOnlyCopy && Directory.Exists(stage))
        {
            Directory.Delete(stage, recursive: true);
        }
    }

    private void RequireFree()
    {
        foreach (var place in Suffixes.Select(suffix => destination + suffix))
        {
            var taken = File.Exists(place);
            if (Directory.Exists(place))
            {
                taken = IsFolder && place == destination
                    ? HoldsBatches(place)
                    : throw new IOException($"{place}: it is a folder, but a file is to be written there");
            }
            if (taken && !overwrite)
            {
                throw new IOException($"{place}: it already exists; pass overwrite: true to replace it");
            }
        }
    }

    private static bool HoldsBatches(string folder)
    {
        var names = Array.ConvertAll(Directory.GetFileSystemEntries(folder), Path.GetFileName);
        if (names.FirstOrDefault(name => !Regex.IsMatch(name!, @"^batch-\d{6,}\.")) is { } foreign)
        {
            throw new IOException(
                $"{folder}: it holds {foreign}, which replacing it would delete; choose a new folder");
        }
        return names.Length > 0;
    }
}
