using System.Runtime.CompilerServices;
using System.Runtime.InteropServices;
using System.Runtime.Intrinsics;

namespace TensorInterop;

/// <summary>
/// The canonical bytes of one record in one column, as <c>schemas/digest.md</c> defines them. A value is
/// little-endian numbers, bits or text, and a cell is a value behind its prefix.
/// </summary>
internal static class Cells
{
    private const byte Absent = 0, Present = 1;

    /// <summary>Room for the narrowed planes or policy of one record.</summary>
    public static byte[] Scratch(IEnumerable<Column> columns) =>
        new byte[columns.Take(2).Select(x => x.DType == DType.Float32 ? 0 : x.Bytes).Append(0).Max()];

    /// <summary>
    /// Gives a record's value in one column, unless it is null. <paramref name="record"/> is for errors.
    /// </summary>
    public static bool TryNarrow(
        RecordBatch batch, int row, int index, Column column, long record, byte[] scratch, out ReadOnlySpan<byte> value)
    {
        switch (index)
        {
            case 0 or 1:
                var (floats, size) = (index == 0 ? batch.Planes : batch.Policy, column.Size);
                value = Narrow(floats.AsSpan(row * size, size), column, record, scratch);
                return true;
            case 2:
                value = MemoryMarshal.AsBytes(batch.Outcome.AsSpan(row, 1));
                return IsKnown(batch.OutcomeMask[row], batch.Outcome[row] == 0, column, record);
            default:
                var stored = batch.Extras[index - Column.Core].Rows[row];
                value = stored;
                return stored != null;
        }
    }

    /// <summary>The bytes of a cell that come before its value. A null has an empty value.</summary>
    public static ReadOnlySpan<byte> Prefix(Column column, bool known, int length) => known switch
    {
        false => [Absent],
        true when column.DType.IsText() => (byte[])[Present, .. BitConverter.GetBytes(length)],
        true when column.IsScalar => [Present],
        true => [],
    };

    public static uint Crc(Column column, bool known, ReadOnlySpan<byte> value) =>
        Hashes.Crc32C(known ? value : [], Hashes.Crc32C(Prefix(column, known, value.Length)));

    /// <summary>The column of these records' checksums.</summary>
    public static ExtraColumn Checksums(IReadOnlyList<ExtraColumn> batch) => new(
        Column.Checksums,
        [.. Enumerable.Range(0, batch[0].Rows.Count).Select(row => BitConverter.GetBytes(
            batch.Aggregate(0u, (sum, x) => sum + Crc(x.Column, x.Rows[row] != null, x.Rows[row]))))]);

    /// <summary>One value of any integer type. A <c>uint64</c> keeps its bits.</summary>
    public static long Integer(ReadOnlySpan<byte> value, DType dtype)
    {
        Span<byte> wide = stackalloc byte[sizeof(long)];
        wide.Fill(dtype < DType.UInt8 && value[^1] >= 0x80 ? byte.MaxValue : byte.MinValue);
        value.CopyTo(wide);
        return BitConverter.ToInt64(wide);
    }

    /// <summary>The bytes of what a caller gives for one record, which must be of exactly the column's type.</summary>
    public static byte[]? Encode(Column column, object? value, long record)
    {
        switch (column.DType, value)
        {
            case (_, null):
                return null;
            case (DType.String, string text):
                return Files.Utf8.GetBytes(text);
            case (DType.Binary, byte[] bytes):
                return [.. bytes];
        }
        var tensor = value is string ? null : TensorData.Of(value);
        if (tensor?.DType != column.DType || tensor.Length != column.Size
            || (tensor.Shape.Count > 1 && !tensor.Shape.SequenceEqual(column.Shape)))
        {
            throw new ArgumentException(
                $"record {record}: expected {column}, found {tensor?.ToString() ?? "a string"}");
        }
        if (column.DType != DType.Bool)
        {
            return tensor.Bytes.ToArray();
        }
        var bits = new byte[column.Bytes];
        Bits.Pack(tensor.Bytes, bits);
        return bits;
    }

    /// <summary>Interprets a mask, which may hide nothing but a zero.</summary>
    public static bool IsKnown(float mask, bool valueIsZero, Column column, long record) => mask switch
    {
        1 => true,
        0 when valueIsZero => false,
        _ => throw new InexactValueException(
            column.Name, record, $"expected a mask of 1, or of 0 over a zero, found {mask}"),
    };

    /// <summary>The result lies in <paramref name="values"/> or in <paramref name="scratch"/>.</summary>
    public static ReadOnlySpan<byte> Narrow(ReadOnlySpan<float> values, Column column, long record, byte[] scratch) =>
        column.DType switch
        {
            DType.Bool => ToBits(values, column, record, scratch.AsSpan(0, Bits.BytesFor(values.Length))),
            DType.UInt8 => ToBytes(values, column, record, scratch.AsSpan(0, values.Length)),
            _ => MemoryMarshal.AsBytes(values),
        };

    /// <summary>Fills <paramref name="floats"/> from a value of bits, bytes or floats.</summary>
    [MethodImpl(MethodImplOptions.AggressiveOptimization)]
    public static void Widen(ReadOnlySpan<byte> value, DType dtype, Span<float> floats)
    {
        switch (dtype)
        {
            case DType.Bool:
                Bits.Unpack(value, floats);
                break;
            case DType.UInt8:
                var words = MemoryMarshal.Cast<byte, ulong>(value[..floats.Length]);
                var vectors = MemoryMarshal.Cast<float, Vector256<float>>(floats);
                for (var i = 0; i < words.Length; i++)
                {
                    var shorts = Vector128.WidenLower(Vector128.CreateScalar(words[i]).AsByte());
                    vectors[i] = Vector256.ConvertToSingle(Vector256.WidenLower(shorts.ToVector256()).AsInt32());
                }
                for (var i = 8 * words.Length; i < floats.Length; i++)
                {
                    floats[i] = value[i];
                }
                break;
            default:
                MemoryMarshal.Cast<byte, float>(value)[..floats.Length].CopyTo(floats);
                break;
        }
    }

    private static Span<byte> ToBits(ReadOnlySpan<float> values, Column column, long record, Span<byte> bits) =>
        Bits.Pack(values, bits)
            ? bits
            : throw new InexactValueException(column.Name, record, "a value is neither 0 nor 1");

    [MethodImpl(MethodImplOptions.AggressiveOptimization)]
    private static Span<byte> ToBytes(ReadOnlySpan<float> values, Column column, long record, Span<byte> bytes)
    {
        var vectors = MemoryMarshal.Cast<float, Vector128<float>>(values);
        var words = MemoryMarshal.Cast<byte, uint>(bytes);
        var wrong = Vector128<int>.Zero;
        for (var i = 0; i < vectors.Length; i++)
        {
            var whole = Vector128.ConvertToInt32(vectors[i]) & Vector128.Create(0xFF);
            wrong |= (Vector128.ConvertToSingle(whole) ^ vectors[i]).AsInt32();
            var shorts = Vector128.Narrow(whole, whole);
            words[i] = Vector128.Narrow(shorts, shorts).AsUInt32().ToScalar();
        }
        // This does the last few, or goes over them all to find the wrong one.
        for (var i = wrong == Vector128<int>.Zero ? 4 * vectors.Length : 0; i < values.Length; i++)
        {
            bytes[i] = (byte)values[i];
            if (BitConverter.SingleToInt32Bits(bytes[i]) != BitConverter.SingleToInt32Bits(values[i]))
            {
                throw new InexactValueException(column.Name, record, $"{values[i]} is no uint8");
            }
        }
        return bytes;
    }
}
