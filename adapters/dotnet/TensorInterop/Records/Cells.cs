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
    private const int One = 0x3F800000;

    /// <summary>
    /// Gives a record's value in one column, unless it is null. <paramref name="record"/> is for errors.
    /// </summary>
    public static bool TryNarrow(
        RecordBatch batch, int row, int index, Column column, long record, out ReadOnlySpan<byte> value)
    {
        switch (index)
        {
            case 0 or 1:
                var size = column.Size;
                value = Narrow((index == 0 ? batch.Planes : batch.Policy).AsSpan(row * size, size), column, record);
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

    /// <summary>Interprets a mask, which may hide nothing but a zero.</summary>
    public static bool IsKnown(float mask, bool valueIsZero, Column column, long record) => mask switch
    {
        1 => true,
        0 when valueIsZero => false,
        _ => throw new InexactValueException(
            column.Name, record, $"expected a mask of 1, or of 0 over a zero, found {mask}"),
    };

    public static ReadOnlySpan<byte> Narrow(ReadOnlySpan<float> values, Column column, long record) =>
        column.DType switch
        {
            DType.Bool => ToBits(values, column, record),
            DType.UInt8 => ToBytes(values, column, record),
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

    private static byte[] ToBits(ReadOnlySpan<float> values, Column column, long record)
    {
        var bits = new byte[Bits.BytesFor(values.Length)];
        var raw = MemoryMarshal.Cast<float, int>(values);
        Span<int> last = stackalloc int[8];
        raw[(8 * (bits.Length - 1))..].CopyTo(last);
        var wrong = Vector256<int>.Zero;
        for (var i = 0; i < bits.Length; i++)
        {
            var eight = Vector256.Create(i < bits.Length - 1 ? raw[(8 * i)..] : last);
            var ones = Vector256.Equals(eight, Vector256.Create(One));
            wrong |= Vector256.AndNot(eight, ones);
            bits[i] = (byte)ones.ExtractMostSignificantBits();
        }
        return wrong == Vector256<int>.Zero
            ? bits
            : throw new InexactValueException(column.Name, record, "a value is neither 0 nor 1");
    }

    private static byte[] ToBytes(ReadOnlySpan<float> values, Column column, long record)
    {
        var bytes = new byte[values.Length];
        for (var i = 0; i < values.Length; i++)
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
