using System.Numerics;
using System.Runtime.InteropServices;

namespace TensorInterop;

/// <summary>The types in which a trainer gets examples and sequences: <c>schemas/examples.md</c>.</summary>
internal static class TrainingValues
{
    public static DType TypeOf(Column column, Roles roles)
    {
        var isInteger = roles.Targets.Contains(column.Name) || (roles.Inputs.Contains(column.Name)
            && (column.DType.Width() > sizeof(short) || roles.Classes.ContainsKey(column.Name)));
        return column.DType.IsInteger() && isInteger ? DType.Int64 : DType.Float32;
    }

    /// <summary>The tensor itself if it has the type already.</summary>
    public static TensorData Widen(TensorData tensor, Column column, Roles roles)
    {
        var dtype = TypeOf(column, roles);
        if (dtype == tensor.DType)
        {
            return tensor;
        }
        var wide = new TensorData(dtype, tensor.Shape);
        Widen(tensor.Bytes, tensor.DType == DType.Bool ? DType.UInt8 : tensor.DType, wide.Bytes, dtype);
        return wide;
    }

    /// <summary>Fills the target from the start of the values, whose booleans are bits.</summary>
    public static void Widen(ReadOnlySpan<byte> values, DType from, Span<byte> target, DType to)
    {
        if (to == DType.Int64)
        {
            Convert(values, from, MemoryMarshal.Cast<byte, long>(target));
        }
        else if (from is DType.Bool or DType.UInt8 or DType.Float32)
        {
            Cells.Widen(values, from, MemoryMarshal.Cast<byte, float>(target));
        }
        else
        {
            Convert(values, from, MemoryMarshal.Cast<byte, float>(target));
        }
    }

    /// <summary>The stored values of a tensor that an export has widened, with a byte for each boolean.</summary>
    public static TensorData Narrow(TensorData tensor, DType dtype)
    {
        if (tensor.DType == dtype)
        {
            return tensor;
        }
        var narrow = new TensorData(dtype, tensor.Shape);
        void To<T>() where T : unmanaged, INumberBase<T> =>
            Convert(tensor.Bytes, tensor.DType, MemoryMarshal.Cast<byte, T>(narrow.Bytes));
        Action convert = dtype switch
        {
            DType.Float16 => To<Half>,
            DType.Float32 => To<float>,
            DType.Float64 => To<double>,
            DType.Int8 => To<sbyte>,
            DType.Int16 => To<short>,
            DType.Int32 => To<int>,
            DType.Int64 => To<long>,
            DType.UInt16 => To<ushort>,
            DType.UInt32 => To<uint>,
            DType.UInt64 => To<ulong>,
            _ => To<byte>,
        };
        convert();
        return narrow;
    }

    private static void Convert<T>(ReadOnlySpan<byte> values, DType from, Span<T> target) where T : INumberBase<T>
    {
        switch (from)
        {
            case DType.Int8: Convert<sbyte, T>(values, target); break;
            case DType.Int16: Convert<short, T>(values, target); break;
            case DType.Int32: Convert<int, T>(values, target); break;
            case DType.Int64: Convert<long, T>(values, target); break;
            case DType.Bool or DType.UInt8: Convert<byte, T>(values, target); break;
            case DType.UInt16: Convert<ushort, T>(values, target); break;
            case DType.UInt32: Convert<uint, T>(values, target); break;
            case DType.UInt64: Convert<ulong, T>(values, target); break;
            case DType.Float16: Convert<Half, T>(values, target); break;
            case DType.Float32: Convert<float, T>(values, target); break;
            case DType.Float64: Convert<double, T>(values, target); break;
            default: throw new InvalidDataException($"expected numbers or booleans, found {from.Name()}");
        }
    }

    private static void Convert<TFrom, T>(ReadOnlySpan<byte> values, Span<T> target)
        where TFrom : unmanaged, INumberBase<TFrom>
        where T : INumberBase<T>
    {
        var numbers = MemoryMarshal.Cast<byte, TFrom>(values)[..target.Length];
        for (var i = 0; i < target.Length; i++)
        {
            target[i] = T.CreateTruncating(numbers[i]);
        }
    }
}
