using System.Runtime.InteropServices;
using System.Runtime.Intrinsics;

namespace TensorInterop;

/// <summary>The canonical bytes of one record's value, as <c>schemas/digest.md</c> defines them.</summary>
internal static class Cells
{
    private const byte Absent = 0, Present = 1;
    private const int One = 0x3F800000;

    /// <summary><paramref name="record"/> is only for error messages.</summary>
    public static ReadOnlySpan<byte> Encode(RecordBatch batch, int row, int index, Column column, long record)
    {
        var size = column.Size;
        switch (index)
        {
            case 0:
                return Narrow(batch.Planes.AsSpan(row * size, size), column, record);
            case 1:
                return Narrow(batch.Policy.AsSpan(row * size, size), column, record);
            case 2:
                var known = IsKnown(batch.OutcomeMask[row], batch.Outcome[row] == 0, column, record);
                return Frame(known ? BitConverter.GetBytes(batch.Outcome[row]) : null, column);
            default:
                return Frame(batch.Extras[index - Column.Core].Rows[row], column);
        }
    }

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

    /// <summary>Converts float32 values, or values of one byte each, to floats.</summary>
    public static float[] Widen(ReadOnlySpan<byte> data, DType dtype)
    {
        if (dtype == DType.Float32)
        {
            return MemoryMarshal.Cast<byte, float>(data).ToArray();
        }
        var floats = new float[data.Length];
        for (var i = 0; i < floats.Length; i++)
        {
            floats[i] = data[i];
        }
        return floats;
    }

    private static byte[] Frame(byte[]? value, Column column) => value switch
    {
        null => [Absent],
        _ when column.IsText => [Present, .. BitConverter.GetBytes(value.Length), .. value],
        _ when column.Shape.Count == 0 => [Present, .. value],
        _ => value,
    };

    private static byte[] ToBits(ReadOnlySpan<float> values, Column column, long record)
    {
        var bits = new byte[(values.Length + 7) / 8];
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
