namespace TensorInterop;

/// <summary>A segment that one writer appends to. Nothing waits in a buffer of the process.</summary>
internal sealed class BufferLog : IDisposable
{
    private const long MostBytes = 64 << 20;

    private readonly string marker;
    private readonly FileStream? segment, index;

    /// <param name="stem">The path of its files, without a suffix.</param>
    public BufferLog(string stem, byte[] schemaMessage)
    {
        Create(marker = stem + ".open").Dispose();
        try
        {
            segment = Create(stem + ".arrows");
            segment.Write(schemaMessage);
            index = Create(stem + ".index");
        }
        catch
        {
            Dispose();
            throw;
        }
    }

    public bool IsFull => segment!.Position > MostBytes;

    /// <summary>Returns false if a merge has taken the log, with or without this write.</summary>
    public bool Append(byte[] message, IndexEntry entry)
    {
        entry = entry with { Position = segment!.Position, Size = message.Length };
        segment.Write(message);
        index!.Write(entry.ToBytes());
        return File.Exists(marker);
    }

    public void Sync()
    {
        segment!.Flush(flushToDisk: true);
        index!.Flush(flushToDisk: true);
    }

    public void Dispose()
    {
        segment?.Dispose();
        index?.Dispose();
        File.Delete(marker);
    }

    private static FileStream Create(string path) =>
        new(path, FileMode.CreateNew, FileAccess.Write, Segment.Shared, bufferSize: 0);
}
