namespace TensorInterop;

/// <summary>A tensor in the format of TorchSharp's <c>Tensor.Save</c> and <c>Tensor.Load</c>.</summary>
internal sealed record TensorFile(DType DType, byte[] Data)
{
    private const int MaxRank = 32;

    private static readonly Dictionary<long, DType> DTypes = new()
    {
        [0] = DType.UInt8,
        [1] = DType.Int8,
        [2] = DType.Int16,
        [3] = DType.Int32,
        [4] = DType.Int64,
        [5] = DType.Float16,
        [6] = DType.Float32,
        [7] = DType.Float64,
        [11] = DType.Bool,
    };

    /// <summary>Reads a tensor that must have this shape and one of these types.</summary>
    public static TensorFile Read(string path, long[] shape, params DType[] allowed)
    {
        using var reader = new BinaryReader(File.OpenRead(path));
        try
        {
            var code = reader.Read7BitEncodedInt64();
            var found = new long[Math.Clamp(reader.Read7BitEncodedInt64(), 0, MaxRank)];
            for (var axis = 0; axis < found.Length; axis++)
            {
                found[axis] = reader.Read7BitEncodedInt64();
            }
            if (!DTypes.TryGetValue(code, out var dtype) || !allowed.Contains(dtype) || !found.SequenceEqual(shape))
            {
                throw new InvalidDataException(
                    $"{path}: expected {string.Join(" or ", allowed)} [{string.Join(',', shape)}], "
                    + $"found type code {code} [{string.Join(',', found)}]");
            }
            var size = shape.Aggregate((long)Column.Width(dtype), (bytes, n) => checked(bytes * n));
            var left = reader.BaseStream.Length - reader.BaseStream.Position;
            return size == left
                ? new TensorFile(dtype, reader.ReadBytes(checked((int)size)))
                : throw new InvalidDataException($"{path}: expected {size} bytes of values, found {left}");
        }
        catch (Exception e) when (e is EndOfStreamException or FormatException or OverflowException)
        {
            throw new InvalidDataException($"{path}: {e.Message}", e);
        }
    }

    public float[] ToFloats() => Cells.Widen(Data, DType);
}
