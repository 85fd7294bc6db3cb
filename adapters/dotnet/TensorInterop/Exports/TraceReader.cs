namespace TensorInterop;

/// <summary>Compares an export's values with <c>FOLDER.checksums</c>, which an export need not have.</summary>
/// <param name="width">The columns in the trace, with any side columns.</param>
internal sealed class TraceReader(string folder, int width, long first, int count)
{
    private readonly string path = folder + Manifest.Trace;
    private byte[]? trace;

    /// <summary>Checks one column of the batch, and returns whether there was a trace to check it with.</summary>
    public bool Verify(Column column, int place, IColumnReader reader)
    {
        if (trace == null && !File.Exists(path))
        {
            return false;
        }
        trace ??= Files.NameInErrors(path, Read);
        for (var row = 0; row < count; row++)
        {
            var stored = BitConverter.ToUInt32(trace, (row * width + place) * sizeof(uint));
            if (stored != Cells.Crc(column, reader.TryRead(row, out var value), value))
            {
                throw new InvalidDataException(
                    $"{folder}: record {first + row} (counting from 0): its {column.Name} has changed since it "
                    + $"was exported. Export again, or to accept the change, delete {Path.GetFileName(path)}");
            }
        }
        return true;
    }

    private byte[] Read()
    {
        using var file = File.OpenRead(path);
        var (start, size) = (checked(first * width * sizeof(uint)), (long)count * width * sizeof(uint));
        if (size > file.Length - start)
        {
            throw new EndOfStreamException($"expected at least {start + size} bytes, found {file.Length}");
        }
        var bytes = new byte[Limits.Require(size, Array.MaxLength, "bytes of checksums for one batch")];
        file.Position = start;
        file.ReadExactly(bytes);
        return bytes;
    }
}
