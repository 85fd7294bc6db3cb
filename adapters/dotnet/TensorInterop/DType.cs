using System.Numerics;

namespace TensorInterop;

/// <summary>The type of values. Only columns hold text, and only tensors hold the last three.</summary>
public enum DType
{
    Bool, Int8, Int16, Int32, Int64, UInt8, UInt16, UInt32, UInt64, Float16, Float32, Float64, String, Binary,
    BFloat16, Complex64, Complex128,
}

internal static class DTypes
{
    /// <summary>.NET has no type for bfloat16 or complex64.</summary>
    public static readonly Dictionary<DType, Type> Elements = new()
    {
        [DType.Bool] = typeof(bool),
        [DType.Int8] = typeof(sbyte),
        [DType.Int16] = typeof(short),
        [DType.Int32] = typeof(int),
        [DType.Int64] = typeof(long),
        [DType.UInt8] = typeof(byte),
        [DType.UInt16] = typeof(ushort),
        [DType.UInt32] = typeof(uint),
        [DType.UInt64] = typeof(ulong),
        [DType.Float16] = typeof(Half),
        [DType.Float32] = typeof(float),
        [DType.Float64] = typeof(double),
        [DType.Complex128] = typeof(Complex),
    };

    private static readonly Dictionary<Type, DType> ByElement = Elements.ToDictionary(x => x.Value, x => x.Key);

    public static DType Of(Type element) => ByElement.TryGetValue(element, out var dtype)
        ? dtype
        : throw new ArgumentException($"expected numbers or booleans, found {element}");

    /// <summary>As NumPy spells it.</summary>
    public static string Name(this DType dtype) => dtype.ToString().ToLowerInvariant();

    /// <summary>Such as <c>float32[2,3]</c>. A shape with too many axes is cut short.</summary>
    public static string Signature<T>(this DType dtype, IEnumerable<T> shape) =>
        $"{dtype.Name()}[{string.Join(',', shape.Take(Limits.Rank))}{(shape.Count() > Limits.Rank ? ",..." : "")}]";

    /// <summary>The bytes of one number, or of a boolean that is not packed.</summary>
    public static int Width(this DType dtype) => dtype switch
    {
        DType.Complex128 => 16,
        DType.Int64 or DType.UInt64 or DType.Float64 or DType.Complex64 => 8,
        DType.Int32 or DType.UInt32 or DType.Float32 => 4,
        DType.Int16 or DType.UInt16 or DType.Float16 or DType.BFloat16 => 2,
        _ => 1,
    };

    public static bool IsText(this DType dtype) => dtype is DType.String or DType.Binary;

    public static bool IsInteger(this DType dtype) => dtype is >= DType.Int8 and <= DType.UInt64;

    public static bool IsComplex(this DType dtype) => dtype is DType.Complex64 or DType.Complex128;

    public static bool IsFloat(this DType dtype) =>
        dtype is DType.Float16 or DType.BFloat16 or DType.Float32 or DType.Float64;
}
