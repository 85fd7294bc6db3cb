namespace TensorInterop;

/// <summary>The files of TorchSharp's <c>Tensor.Save</c> and <c>Module.save</c>, without TorchSharp.</summary>
public static class TorchSharpFile
{
    private static readonly Dictionary<DType, long> Codes = new()
    {
        [DType.UInt8] = 0,
        [DType.Int8] = 1,
        [DType.Int16] = 2,
        [DType.Int32] = 3,
        [DType.Int64] = 4,
        [DType.Float16] = 5,
        [DType.Float32] = 6,
        [DType.Float64] = 7,
        [DType.Complex64] = 9,
        [DType.Complex128] = 10,
        [DType.Bool] = 11,
        [DType.BFloat16] = 15,
    };

    private static readonly Dictionary<long, DType> ByCode = Codes.ToDictionary(x => x.Value, x => x.Key);

    /// <summary>Reads what <c>Tensor.Save</c> wrote.</summary>
    public static TensorData ReadTensor(string path) => Reading(path, Read);

    /// <summary>Writes a file for <c>Tensor.Load</c>, in place of any that is there.</summary>
    public static void WriteTensor(string path, TensorData tensor) => Writing(path, writer => Write(writer, tensor));

    /// <summary>Reads what <c>Module.save</c> wrote, in the order of the file.</summary>
    public static Dictionary<string, TensorData> ReadStateDict(string path) => Reading(path, reader =>
    {
        var tensors = new Dictionary<string, TensorData>();
        for (var left = (ulong)reader.Read7BitEncodedInt64(); left > 0; left--)
        {
            var length = Limits.Require(reader.Read7BitEncodedInt64(), Limits.NameBytes, "bytes in a tensor's name");
            var name = Files.Utf8.GetString(reader.ReadBytes(Available(reader, length, "a name")));
            if (!tensors.TryAdd(name, Read(reader)))
            {
                throw new InvalidDataException($"it has the tensor '{name}' twice");
            }
        }
        return tensors;
    });

    /// <summary>Writes a file for <c>Module.load</c>, in place of any that is there.</summary>
    public static void WriteStateDict(
        string path, IReadOnlyDictionary<string, TensorData> tensors) => Writing(path, writer =>
    {
        writer.Write7BitEncodedInt(tensors.Count);
        foreach (var (name, tensor) in tensors)
        {
            ArgumentOutOfRangeException.ThrowIfGreaterThan(Files.Utf8.GetByteCount(name), Limits.NameBytes);
            writer.Write(name);
            Write(writer, tensor, $"'{name}'");
        }
    });

    internal static bool Supports(DType dtype) => Codes.ContainsKey(dtype);

    /// <summary>TorchSharp's <c>ScalarType</c>. It must never see an unknown one, which aborts its process.</summary>
    internal static long CodeOf(TensorData tensor, string name = "the tensor") => Supports(tensor.DType)
        ? Codes[tensor.DType]
        : throw new ArgumentException(
            $"{name} is {tensor}, and TorchSharp has no {tensor.DType.Name()}; use a signed type");

    internal static DType? TypeOf(long code) => ByCode.TryGetValue(code, out var dtype) ? dtype : null;

    /// <summary>Has <paramref name="read"/> read a file, which it must do to the end.</summary>
    internal static T Reading<T>(string path, Func<BinaryReader, T> read) => Files.NameInErrors(path, () =>
    {
        using var reader = new BinaryReader(File.OpenRead(path));
        var content = read(reader);
        return BytesLeft(reader) == 0 ? content : throw new InvalidDataException(
            $"expected its end, found {BytesLeft(reader)} more bytes; "
            + "is it a state dict and not a tensor, or the reverse?");
    });

    /// <summary>The values come next, and the file has their <c>Size</c> in bytes left.</summary>
    internal static (DType DType, int[] Shape, int Size) ReadHeader(BinaryReader reader)
    {
        var (code, rank) = (reader.Read7BitEncodedInt64(), reader.Read7BitEncodedInt64());
        if (TypeOf(code) is not { } dtype || rank is < 0 or > Limits.Rank)
        {
            throw new InvalidDataException(
                $"expected a tensor from Tensor.Save (with a capital S) or Module.save, "
                + $"of at most {Limits.Rank} axes, found type code {code} and rank {rank}");
        }
        long[] shape = [.. Enumerable.Range(0, (int)rank).Select(_ => reader.Read7BitEncodedInt64())];
        var size = Available(reader, TensorData.DeclaredSize(dtype, shape), "values");
        return (dtype, Array.ConvertAll(shape, n => (int)n), size);
    }

    internal static void Write(BinaryWriter writer, TensorData tensor, string name = "the tensor")
    {
        foreach (var number in (long[])[CodeOf(tensor, name), tensor.Shape.Count, .. tensor.Shape])
        {
            writer.Write7BitEncodedInt64(number);
        }
        writer.Write(tensor.Bytes);
    }

    private static TensorData Read(BinaryReader reader)
    {
        var (dtype, shape, size) = ReadHeader(reader);
        return TensorData.Read(reader.BaseStream, dtype, shape, size);
    }

    private static void Writing(string path, Action<BinaryWriter> write) =>
        Staging.Replace(path, file => write(new BinaryWriter(file, Files.Utf8)));

    private static long BytesLeft(BinaryReader reader) => reader.BaseStream.Length - reader.BaseStream.Position;

    private static int Available(BinaryReader reader, long size, string what) =>
        size >= 0 && size <= BytesLeft(reader)
            ? checked((int)size)
            : throw new InvalidDataException($"expected {size} bytes of {what}, found {BytesLeft(reader)}");
}
