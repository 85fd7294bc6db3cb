namespace TensorInterop;

/// <summary>A shape over a flat, row-major array.</summary>
public abstract class FlatTensor<T> where T : unmanaged
{
    private protected FlatTensor(T[] data, int[] shape) => (Data, Shape) = (data, TensorData.Of(data, shape).Shape);

    public IReadOnlyList<int> Shape { get; }

    /// <summary>The array that the tensor was made from, and not a copy.</summary>
    public T[] Data { get; }

    /// <summary>One index for each axis.</summary>
    public T this[params int[] index]
    {
        get => Data[Offset(index)];
        set => Data[Offset(index)] = value;
    }

    /// <summary>A view.</summary>
    public static implicit operator TensorData(FlatTensor<T> tensor) => TensorData.Of(tensor.Data, tensor.Shape);

    /// <summary>Such as <c>float32[2,3]</c>.</summary>
    public override string ToString() => ((TensorData)this).ToString();

    private protected static T[] Filled(T value, int[] shape)
    {
        var data = new T[new TensorData(DTypes.Of(typeof(T)), shape, Array.Empty<T>()).Length];
        data.AsSpan().Fill(value);
        return data;
    }

    private int Offset(int[] index)
    {
        var (offset, inside) = (0, index.Length == Shape.Count);
        for (var axis = 0; inside && axis < index.Length; axis++)
        {
            inside = (uint)index[axis] < Shape[axis];
            offset = offset * Shape[axis] + index[axis];
        }
        return inside
            ? offset
            : throw new IndexOutOfRangeException($"[{string.Join(',', index)}] is not an index of {this}");
    }
}

/// <summary>A tensor of <c>int32</c>.</summary>
public sealed class IntTensor(int[] data, params int[] shape) : FlatTensor<int>(data, shape)
{
    public static IntTensor Zeros(params int[] shape) => new(Filled(0, shape), shape);

    public static IntTensor Ones(params int[] shape) => new(Filled(1, shape), shape);

    /// <summary>A copy of a tensor of <c>int32</c>.</summary>
    public static IntTensor From(TensorData tensor) => new(tensor.Values<int>().ToArray(), [.. tensor.Shape]);

    /// <summary>Taken in 64 bits, so it is exact.</summary>
    public long Sum() => Data.Sum(value => (long)value);
}

/// <summary>A tensor of <c>float32</c>.</summary>
public sealed class FloatTensor(float[] data, params int[] shape) : FlatTensor<float>(data, shape)
{
    public static FloatTensor Zeros(params int[] shape) => new(Filled(0, shape), shape);

    public static FloatTensor Ones(params int[] shape) => new(Filled(1, shape), shape);

    /// <summary>A copy of a tensor of <c>float32</c>.</summary>
    public static FloatTensor From(TensorData tensor) => new(tensor.Values<float>().ToArray(), [.. tensor.Shape]);

    /// <summary>Taken in double precision.</summary>
    public double Sum() => Data.Sum(value => (double)value);
}
