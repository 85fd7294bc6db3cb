namespace TensorInterop;

/// <summary>Canonical records from an Arrow stream, which the caller disposes of.</summary>
public sealed class ArrowRecords : IRecordSource
{
    private const int BatchRows = 256;

    private readonly ArrowStream stream;

    public ArrowRecords(ArrowStream stream)
    {
        var kind = stream.Metadata.GetValueOrDefault("interop.kind");
        var version = stream.Metadata.GetValueOrDefault("interop.version");
        if (kind != "records" || version != "1")
        {
            throw new InvalidDataException($"expected records version 1, found '{kind}' version '{version}'");
        }
        Column.RequireCanonical(stream.Columns);
        this.stream = stream;
    }

    public IReadOnlyList<Column> Columns => stream.Columns;

    public IEnumerable<RecordBatch> ReadBatches()
    {
        while (stream.Advance())
        {
            for (var first = 0; first < stream.Rows; first += BatchRows)
            {
                yield return Copy(first, Math.Min(BatchRows, stream.Rows - first));
            }
        }
    }

    private RecordBatch Copy(int first, int count)
    {
        var vectors = Columns.Select(column => stream[column]).ToArray();
        var outcome = vectors[2].Floats(first, count);
        var mask = new float[count];
        for (var row = 0; row < count; row++)
        {
            (outcome[row], mask[row]) = vectors[2].IsNull(first + row) ? (0, 0) : (outcome[row], 1);
        }
        return new RecordBatch(
            vectors[0].Floats(first, count),
            vectors[1].Floats(first, count),
            outcome,
            mask,
            [.. vectors[Column.Core..].Select(vector => vector.Extra(first, count))]);
    }
}
