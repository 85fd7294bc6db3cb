using Apache.Arrow;
using Apache.Arrow.Compression;
using Apache.Arrow.Ipc;
using Apache.Arrow.Types;

namespace TensorInterop;

/// <summary>Writes canonical records with their checksums to one Arrow file.</summary>
public sealed class ArrowRecordWriter : RecordWriter
{
    private readonly Schema schema;
    private readonly Staging staging;
    private readonly FileStream file;
    private readonly ArrowFileWriter writer;

    /// <param name="columns">Those of <see cref="Column.ForRecords"/>, and then any others.</param>
    /// <param name="compression">Null for none.</param>
    public ArrowRecordWriter(
        string path,
        IReadOnlyList<Column> columns,
        RecordEncoding? encoding = null,
        CompressionCodecType? compression = CompressionCodecType.Zstd,
        bool overwrite = false)
        : base(columns, encoding, BatchRows(columns))
    {
        schema = new Schema(Columns.Append(Column.Checksums).Select(FieldOf), Encoding.Metadata());
        var options =
            new IpcOptions { CompressionCodec = compression, CompressionCodecFactory = new CompressionCodecFactory() };
        staging = new Staging(path, overwrite);
        try
        {
            file = File.Create(staging.Target);
            writer = new ArrowFileWriter(file, schema, leaveOpen: true, options);
        }
        catch
        {
            Release();
            throw;
        }
    }

    private protected override string? ArrowPath => staging.Destination;

    private protected override void Store(ExtraColumn[] batch)
    {
        var count = batch[0].Rows.Count;
        var arrays = batch.Append(Cells.Checksums(batch))
            .Zip(schema.FieldsList, (column, field) => DataOf(ArrowBuffers.Of(column), field.DataType));
        using var records = new Apache.Arrow.RecordBatch(schema, arrays.Select(ArrowArrayFactory.BuildArray), count);
        writer.WriteRecordBatch(records);
    }

    private protected override void Finish()
    {
        writer.WriteStart();
        writer.WriteEnd();
        file.Close();
        staging.Commit();
    }

    private protected override void Release()
    {
        using (staging)
        using (file)
        {
            writer?.Dispose();
        }
    }

    /// <summary>One block of the shuffle, or the power of two that keeps a batch within 32 MiB.</summary>
    private static int BatchRows(IReadOnlyList<Column> columns)
    {
        var bytes = columns.Where(column => column.IsValid).Sum(column => (long)column.Bytes);
        return 1 << int.Log2((int)Math.Min(Order.Block, (1 << 25) / Math.Max(bytes, 1)));
    }

    private static ArrayData DataOf(ArrowBuffers array, IArrowType type) => new(
        type,
        array.Length,
        array.Nulls,
        0,
        array.Buffers.Select(buffer => new ArrowBuffer(buffer)).ToArray(),
        array.Items == null ? null : [DataOf(array.Items, ((FixedSizeListType)type).ValueDataType)]);

    private static Field FieldOf(Column column)
    {
        IArrowType values = column.DType switch
        {
            DType.Bool => BooleanType.Default,
            DType.Int8 => Int8Type.Default,
            DType.Int16 => Int16Type.Default,
            DType.Int32 => Int32Type.Default,
            DType.Int64 => Int64Type.Default,
            DType.UInt8 => UInt8Type.Default,
            DType.UInt16 => UInt16Type.Default,
            DType.UInt32 => UInt32Type.Default,
            DType.UInt64 => UInt64Type.Default,
            DType.Float16 => HalfFloatType.Default,
            DType.Float32 => FloatType.Default,
            DType.Float64 => DoubleType.Default,
            DType.String => StringType.Default,
            _ => BinaryType.Default,
        };
        var type = column.IsScalar ? values : new FixedSizeListType(values, column.Size);
        return new Field(column.Name, type, nullable: column.IsScalar, ArrowField.MetadataOf(column));
    }
}
