namespace TensorInterop;

/// <summary>Batches from any Arrow library, through the C stream interface. It can be read once.</summary>
public sealed unsafe class ArrowStream : IDisposable
{
    private readonly Column[] fields;
    private ArrowArrayStream stream;
    private ArrowArray batch;

    /// <summary>Takes over the <c>ArrowArrayStream</c> at <paramref name="address"/>.</summary>
    public ArrowStream(nint address)
    {
        var source = (ArrowArrayStream*)address;
        ObjectDisposedException.ThrowIf(source == null || source->Release == null, this);
        stream = *source;
        source->Release = null;
        ArrowSchema schema = default;
        try
        {
            fixed (ArrowArrayStream* self = &stream)
            {
                Check(self, self->GetSchema(self, &schema));
            }
            Metadata = ArrowFields.Metadata(&schema);
            fields = new Column[schema.ChildCount];
            for (var i = 0; i < fields.Length; i++)
            {
                fields[i] = ArrowFields.Describe(schema.Children[i]);
            }
            Columns = [.. fields.Where(column => column.Name != "crc32c")];
        }
        catch
        {
            Dispose();
            throw;
        }
        finally
        {
            if (schema.Release != null)
            {
                schema.Release(&schema);
            }
        }
    }

    /// <summary>Every column but the checksums.</summary>
    internal IReadOnlyList<Column> Columns { get; }

    internal IReadOnlyDictionary<string, string> Metadata { get; }

    /// <summary>The number of rows in the current batch.</summary>
    internal int Rows => checked((int)batch.Length);

    internal ArrowVector this[Column column] =>
        new(column, batch.Children[Array.IndexOf(fields, column)], batch.Offset);

    internal bool Advance()
    {
        ObjectDisposedException.ThrowIf(stream.Release == null, this);
        ReleaseBatch();
        ArrowArray next = default;
        fixed (ArrowArrayStream* self = &stream)
        {
            Check(self, self->GetNext(self, &next));
        }
        batch = next;
        return batch.Release != null;
    }

    public void Dispose()
    {
        ReleaseBatch();
        var released = stream;
        stream = default;
        if (released.Release != null)
        {
            released.Release(&released);
        }
    }

    private void ReleaseBatch()
    {
        var released = batch;
        batch = default;
        if (released.Release != null)
        {
            released.Release(&released);
        }
    }

    private static void Check(ArrowArrayStream* self, int status)
    {
        if (status != 0)
        {
            throw new IOException($"the Arrow stream failed: {ArrowFields.Text(self->GetLastError(self))}");
        }
    }
}
