using System.Globalization;
using System.Runtime.InteropServices;

namespace TensorInterop;

/// <summary>One value of a tensor, or one part of a complex one.</summary>
/// <param name="Bits">Extended with zeros.</param>
internal readonly record struct Number(DType DType, ulong Bits)
{
    public double Value => DType switch
    {
        DType.Float16 => (double)BitConverter.UInt16BitsToHalf((ushort)Bits),
        DType.BFloat16 => BitConverter.UInt32BitsToSingle((uint)Bits << 16),
        DType.Float32 => BitConverter.UInt32BitsToSingle((uint)Bits),
        DType.Float64 => BitConverter.UInt64BitsToDouble(Bits),
        _ => (double)Step,
    };

    /// <summary>An integer's value, or a float's signed distance from zero among the values of its type.</summary>
    public Int128 Step
    {
        get
        {
            Int128 sign = 1UL << (8 * DType.Width() - 1);
            return DType switch
            {
                _ when Bits < sign => Bits,
                _ when DType.IsFloat() => sign - Bits,
                >= DType.Int8 and <= DType.Int64 => Bits - 2 * sign,
                _ => Bits,
            };
        }
    }

    public static int Parts(DType dtype) => dtype.IsComplex() ? 2 : 1;

    public static Number Of(TensorData tensor, int part)
    {
        var dtype = tensor.DType switch
        {
            DType.Complex64 => DType.Float32,
            DType.Complex128 => DType.Float64,
            var other => other,
        };
        ulong bits = 0;
        tensor.Bytes.Slice(part * dtype.Width(), dtype.Width())
            .CopyTo(MemoryMarshal.AsBytes(new Span<ulong>(ref bits)));
        return new(dtype, bits);
    }

    /// <summary>That of two integers is rounded only after it is taken.</summary>
    public double Distance(Number other) => DType.IsFloat() || other.DType.IsFloat()
        ? Math.Abs(Value - other.Value)
        : (double)Int128.Abs(Step - other.Step);

    public override string ToString() => DType switch
    {
        DType.Bool => Bits == 0 ? "false" : "true",
        DType.Float64 => Value.ToString(CultureInfo.InvariantCulture),
        _ when DType.IsFloat() => ((float)Value).ToString(CultureInfo.InvariantCulture),
        _ => Step.ToString(CultureInfo.InvariantCulture),
    };
}

/// <summary>What counts as equal: the same bits, or two NaNs, or two finite values that are close.</summary>
internal readonly record struct Tolerance(double Absolute, double Relative)
{
    public bool Accepts(Number a, Number b) => (a.Value, b.Value) switch
    {
        _ when a == b => true,
        (double.NaN, double.NaN) => true,
        var (x, y) when this == default || !double.IsFinite(x) || !double.IsFinite(y) =>
            a.DType != b.DType && x == y && double.IsNegative(x) == double.IsNegative(y),
        var (_, y) => a.Distance(b) <= Absolute + Relative * Math.Abs(y),
    };

    /// <summary>The row-major positions at which two tensors of one length and one number of parts differ.</summary>
    public IEnumerable<int> Differing(TensorData a, TensorData b)
    {
        var (parts, tolerance) = (Number.Parts(a.DType), this);
        return Enumerable.Range(0, a.Length).Where(at =>
            !tolerance.Accepts(Number.Of(a, at * parts), Number.Of(b, at * parts))
            || (parts == 2 && !tolerance.Accepts(Number.Of(a, 2 * at + 1), Number.Of(b, 2 * at + 1))));
    }

    public bool Accepts(TensorData a, TensorData b) => a.Shape.SequenceEqual(b.Shape) && !Differing(a, b).Any();
}
