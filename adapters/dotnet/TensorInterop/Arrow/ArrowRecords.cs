namespace TensorInterop;

/// <summary>Canonical records from an Arrow stream, which the caller disposes of.</summary>
public sealed class ArrowRecords : IRecordSource, IStoredSource
{
    internal const int BatchRows = 256;

    private readonly ArrowStream stream;

    public ArrowRecords(ArrowStream stream)
    {
        (Columns, Encoding) = Describe(stream.Schema);
        this.stream = stream;
    }

    public IReadOnlyList<Column> Columns { get; }

    public RecordEncoding Encoding { get; }

    /// <summary>Whether stored checksums are compared. They are by default.</summary>
    public bool Checksums { get; set; } = true;

    public IEnumerable<RecordBatch> ReadBatches() => Widening.Copies(this, BatchRows);

    IEnumerable<StoredBatch> IStoredSource.ReadStored()
    {
        long first = 0;
        while (stream.Next() is { } next)
        {
            using var stored = new ArrowRecordBatch(Columns, next);
            if (Checksums)
            {
                stored.Verify(first);
            }
            first += stored.Count;
            yield return stored;
        }
    }

    internal static (Column[] Columns, RecordEncoding Encoding) Describe(ArrowField schema, string kind = "records")
    {
        schema.RequireKind(kind);
        var columns = schema.HasScaledPlanes ? ScaledPlanes.Joined(schema.Columns()) : schema.Columns();
        var json = schema.Metadata.GetValueOrDefault("interop.encoding", "null");
        var encoding = Files.Parse<RecordEncoding>(json, "its encoding") ?? RecordEncoding.Raw;
        Column.RequireCanonical(columns);
        return (columns, encoding.AsRead(columns));
    }
}

internal sealed class ArrowRecordBatch(IReadOnlyList<Column> columns, ArrowBatch batch)
    : StoredBatch(columns, batch.Rows)
{
    /// <param name="first">The index of the first record in its file.</param>
    public void Verify(long first)
    {
        if (batch.FirstChanged(Checksum) is >= 0 and var row)
        {
            throw ArrowBatch.Changed("record", first + row);
        }
    }

    public override void Dispose() => batch.Dispose();

    protected override IColumnReader Open(int column) =>
        column == 0 && batch.HasScaledPlanes ? new ScaledPlanes(Columns[0], batch) : batch.Vector(Columns[column]);

    private uint Checksum(int row)
    {
        uint sum = 0;
        for (var column = 0; column < Columns.Count; column++)
        {
            sum += Crc(column, row);
        }
        return sum;
    }
}
