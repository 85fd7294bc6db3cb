namespace TensorInterop;

/// <summary>A batch in its producer's memory, which is given back when this is disposed of.</summary>
internal sealed unsafe class ArrowBatch : IDisposable
{
    private readonly ArrowField schema;
    private ArrowArray array;

    public ArrowBatch(ArrowField schema, Action<nint> export)
    {
        ArrowArray exported = default;
        export((nint)(&exported));
        (this.schema, array) = (schema, exported);
        try
        {
            if (!IsReleased)
            {
                Rows = RequireRows(array.Length);
                ArrowLayout.Require(&exported, "a batch", Rows, buffers: 1, schema.Children.Length);
            }
        }
        catch
        {
            Dispose();
            throw;
        }
    }

    /// <summary>So is what a stream gives at its end.</summary>
    public bool IsReleased => array.Release == null;

    public int Rows { get; }

    public bool HasScaledPlanes => schema.HasScaledPlanes;

    /// <summary>The rows in each batch of a file.</summary>
    public static int[] Counts(IArrowFile file) => Array.ConvertAll(file.CountRows(), rows => RequireRows(rows));

    /// <summary>A batch of a file, which must have the rows that were counted in it.</summary>
    public static ArrowBatch Of(IArrowFile file, ArrowField schema, int index, int rows)
    {
        var batch = new ArrowBatch(schema, array => file.ExportBatch(index, array));
        if (batch.Rows != rows)
        {
            batch.Dispose();
            throw new InvalidDataException($"expected {rows} rows in batch {index}, found {batch.Rows}");
        }
        return batch;
    }

    public static int RequireRows(long rows) => (int)Limits.Require(rows, Array.MaxLength, "rows in a batch");

    public ArrowVector Vector(Column column) => new(column, Child(column.Name), array.Offset, Rows);

    /// <summary>A column of lists: all their items, and the range of items in each row.</summary>
    public (ArrowVector Items, int[] Offsets) Lists(Column item)
    {
        var lists = Child(item.Name);
        ArrowLayout.Require(lists, item.Name, array.Offset + Rows, buffers: 2, children: 1);
        var offsets = ArrowLayout.Offsets(lists, item.Name, array.Offset, Rows);
        return ArrowVector.HasNulls(lists)
            ? throw new InvalidDataException($"the column {item.Name} has nulls")
            : (new ArrowVector(item, lists->Children[0], 0, offsets[^1]), offsets.ToArray());
    }

    /// <summary>The first row whose stored checksum is there and is not <paramref name="expected"/>, or -1.</summary>
    public int FirstChanged(Func<int, uint> expected)
    {
        if (schema.IndexOf(Column.Checksum) >= 0)
        {
            var stored = Vector(Column.Checksums);
            for (var row = 0; row < Rows; row++)
            {
                if (stored.TryRead(row, out var checksum) && BitConverter.ToUInt32(checksum) != expected(row))
                {
                    return row;
                }
            }
        }
        return -1;
    }

    public static InvalidDataException Changed(string what, long index) => new(
        $"{what} {index} (counting from 0): its values do not match its checksum. Restore the file; "
        + $"if you edited it on purpose, remove its {Column.Checksum} column");

    public void Dispose()
    {
        var released = array;
        array = default;
        if (released.Release != null)
        {
            released.Release(&released);
        }
    }

    private ArrowArray* Child(string name)
    {
        ObjectDisposedException.ThrowIf(IsReleased, this);
        return array.Children[schema.IndexOf(name)];
    }
}
