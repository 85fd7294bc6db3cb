using Apache.Arrow;
using Apache.Arrow.C;
using Apache.Arrow.Compression;
using Apache.Arrow.Ipc;
using Apache.Arrow.Types;

namespace TensorInterop;

/// <summary>An Arrow IPC file, read by Apache.Arrow. It is opened anew for each batch, so nothing stays open.</summary>
public sealed class ArrowFile(string path) : IArrowFile
{
    private readonly (long, DateTime) identity = Identity(path);
    private int[]? rows;

    /// <summary>Canonical records in a file, a folder of shards or a replay buffer.</summary>
    public static ArrowDataset Records(string path) => new(path, Open);

    /// <summary>Canonical examples in a file or a folder of shards.</summary>
    public static ArrowExamples Examples(string path) => new(path, Open);

    /// <summary>Canonical sequences.</summary>
    public static ArrowSequences Sequences(string path) => new(path, Open);

    public static IArrowFile Open(string path) => new ArrowFile(path);

    public int[] CountRows()
    {
        var counts = Reading(_ => rows!.ToArray());
        // Nobody will ask for an empty batch, so damage that makes one seem empty must be found now.
        foreach (var batch in Enumerable.Range(0, counts.Length).Where(batch => counts[batch] == 0))
        {
            Reading(reader => Read(reader, batch)).Dispose();
        }
        return counts;
    }

    public unsafe void ExportSchema(nint address) => Reading(reader =>
    {
        CArrowSchemaExporter.ExportSchema(reader.Schema, (CArrowSchema*)address);
        return address;
    });

    public unsafe void ExportBatch(int batch, nint address) => Reading(reader =>
    {
        using var read = Read(reader, batch);
        CArrowArrayExporter.ExportRecordBatch(read, (CArrowArray*)address);
        return address;
    });

    private static (long, DateTime) Identity(string path)
    {
        var file = new FileInfo(Files.Resolve(path));
        return (file.Length, file.LastWriteTimeUtc);
    }

    /// <summary>Whether the core can read so many rows within the buffers. Apache.Arrow does not check that.</summary>
    private static bool IsSound(ArrayData data, long rows)
    {
        bool Holds(int buffer, long bits) => 8L * data.Buffers[buffer].Length >= bits;
        bool HasOffsets(long limit)
        {
            var offsets = data.Buffers[1].Span.CastTo<int>();
            var sound = offsets.Length > rows && offsets[0] >= 0 && offsets[(int)rows] <= limit;
            for (var row = 0; sound && row < rows; row++)
            {
                sound = offsets[row] <= offsets[row + 1];
            }
            return sound || rows == 0;
        }

        bool? values = data.DataType switch
        {
            FixedSizeListType list => IsSound(data.Children[0], rows * list.ListSize),
            ListType => HasOffsets(data.Children[0].Length) && IsSound(data.Children[0], data.Children[0].Length),
            StringType or BinaryType => HasOffsets(data.Buffers[2].Length),
            BooleanType or NumberType => Holds(1, rows * ((FixedWidthType)data.DataType).BitWidth),
            _ => null,
        };
        // The core reads no other type.
        return values == null || (values.Value && data.Length == rows && (data.NullCount == 0 || Holds(0, rows)));
    }

    private static Apache.Arrow.RecordBatch Read(ArrowFileReader reader, int batch)
    {
        var read = reader.ReadRecordBatchAsync(batch).AsTask().GetAwaiter().GetResult();
        return read?.Arrays.Count(array => IsSound(array.Data, read.Length)) == reader.Schema.FieldsList.Count
            ? read
            : throw new InvalidDataException($"the buffers of batch {batch} do not hold its values");
    }

    private T Reading<T>(Func<ArrowFileReader, T> read)
    {
        if (Identity(path) != identity)
        {
            throw new InvalidDataException("it has changed since it was opened; open it again");
        }
        using var file = File.OpenRead(path);
        using var reader = new ArrowFileReader(file, PooledAllocator.Shared, new CompressionCodecFactory());
        try
        {
            rows ??= ArrowFooter.CountRows(file);
            file.Position = 0;
            return read(reader);
        }
        catch (Exception e)
        {
            // Apache.Arrow and its codecs have no exception of their own for bad content.
            throw new InvalidDataException(Files.Damaged(e.Message), e);
        }
    }
}
