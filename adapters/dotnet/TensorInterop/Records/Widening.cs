namespace TensorInterop;

/// <summary>A source whose batches can be had as they are stored.</summary>
internal interface IStoredSource : IRecordSource
{
    RecordEncoding Encoding { get; }

    /// <summary>Each is valid until the next is asked for.</summary>
    IEnumerable<StoredBatch> ReadStored();
}

/// <summary>Turns stored records into the floats that a network takes.</summary>
internal static class Widening
{
    /// <summary>The floats that stay in a core's own cache.</summary>
    private const int CachedValues = 1 << 16;

    /// <summary>Batches of at most <paramref name="rows"/> records, which the caller owns.</summary>
    public static IEnumerable<RecordBatch> Copies(IStoredSource source, int rows) =>
        Widen(source, Math.Min(rows, Array.MaxLength / sizeof(float) / Widest(source)), reuse: false);

    /// <summary>
    /// Small batches, each in the memory of the one before. Fresh memory costs several times the work done in it.
    /// </summary>
    public static IEnumerable<RecordBatch> InReusedMemory(IStoredSource source) =>
        Widen(source, Math.Clamp(CachedValues / Widest(source), 1, ArrowRecords.BatchRows), reuse: true);

    private static int Widest(IStoredSource source) => source.Columns.Max(column => column.Size);

    private static IEnumerable<RecordBatch> Widen(IStoredSource source, int size, bool reuse)
    {
        RecordBatch? spare = null;
        foreach (var stored in source.ReadStored())
        {
            for (long first = 0; first < stored.Count; first += size)
            {
                var count = (int)Math.Min(size, stored.Count - first);
                var batch = Widen(stored, (int)first, count, count == size ? spare : null);
                spare = reuse && count == size ? batch : spare;
                yield return batch;
            }
        }
    }

    private static RecordBatch Widen(StoredBatch stored, int first, int count, RecordBatch? spare)
    {
        float[] Floats(int index, float[]? floats)
        {
            // Opening the column proves that its file has the values, so it comes before the allocation.
            var (reader, dtype, size) = (stored[index], stored.Columns[index].DType, stored.Columns[index].Size);
            floats ??= GC.AllocateUninitializedArray<float>(count * size);
            for (var row = 0; row < count; row++)
            {
                var target = floats.AsSpan(row * size, size);
                if (reader.TryRead(first + row, out var value))
                {
                    Cells.Widen(value, dtype, target);
                }
                else
                {
                    target.Clear();
                }
            }
            return floats;
        }

        T[] Each<T>(Func<int, T> read) => [.. Enumerable.Range(first, count).Select(read)];

        return new RecordBatch(
            Floats(0, spare?.Planes),
            Floats(1, spare?.Policy),
            Floats(2, spare?.Outcome),
            Each(row => stored[2].TryRead(row, out _) ? 1f : 0f),
            [.. stored.Columns.Skip(Column.Core).Select((column, extra) =>
                new ExtraColumn(column, Each(row => stored.Copy(Column.Core + extra, row))))]);
    }
}
