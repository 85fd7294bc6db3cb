using System.Runtime.InteropServices;

namespace TensorInterop;

/// <summary>Planes of floats that are stored as which points are set, and a value for each plane.</summary>
internal sealed class ScaledPlanes : IColumnReader
{
    /// <summary>That of the files which store them so.</summary>
    public const string Version = "3";

    private readonly ArrowVector bits, values;
    private readonly float[] floats;

    public ScaledPlanes(Column planes, ArrowBatch batch)
    {
        var parts = Parts(planes.Shape);
        (bits, values) = (batch.Vector(parts[0]), batch.Vector(parts[1]));
        floats = new float[planes.Size];
    }

    /// <summary>The columns that those of such a file stand for.</summary>
    public static Column[] Joined(Column[] stored) =>
        stored is [{ Shape.Count: 3 } first, _, .. var others] && stored[..2].SequenceEqual(Parts(first.Shape))
            ? [new("planes", DType.Float32, first.Shape), .. others]
            : throw new InvalidDataException(
                $"expected version {Version} to start with bool[C,H,W] plane_bits and float32[C] plane_values, "
                + $"found {string.Join<Column>(", ", stored.Take(2))}");

    /// <summary>Few planes have a value other than 1, so the rest are left as they widen.</summary>
    public bool TryRead(int row, out ReadOnlySpan<byte> value)
    {
        bits.TryRead(row, out var flags);
        values.TryRead(row, out var stored);
        Bits.Unpack(flags, floats);
        var (one, points) = (BitConverter.SingleToInt32Bits(1), floats.Length * sizeof(int) / stored.Length);
        var words = MemoryMarshal.Cast<float, int>(floats.AsSpan());
        foreach (var scale in MemoryMarshal.Cast<byte, int>(stored))
        {
            if (scale != one)
            {
                words[..points].Replace(one, scale);
            }
            words = words[points..];
        }
        value = MemoryMarshal.AsBytes(floats.AsSpan());
        return true;
    }

    private static Column[] Parts(IReadOnlyList<int> shape) =>
        [new("plane_bits", DType.Bool, shape), new("plane_values", DType.Float32, [shape[0]])];
}
