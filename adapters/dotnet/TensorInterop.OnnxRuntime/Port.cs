using System.Text.RegularExpressions;
using Microsoft.ML.OnnxRuntime;
using Microsoft.ML.OnnxRuntime.Tensors;

namespace TensorInterop;

/// <summary>An input or an output of a model.</summary>
public sealed class Port
{
    /// <summary>The size of an axis that may have any, such as that of the batch.</summary>
    public const int Free = -1;

    private static readonly Dictionary<TensorElementType, DType> Types = new()
    {
        [TensorElementType.Bool] = DType.Bool,
        [TensorElementType.Int8] = DType.Int8,
        [TensorElementType.Int16] = DType.Int16,
        [TensorElementType.Int32] = DType.Int32,
        [TensorElementType.Int64] = DType.Int64,
        [TensorElementType.UInt8] = DType.UInt8,
        [TensorElementType.Float] = DType.Float32,
        [TensorElementType.Double] = DType.Float64,
    };

    private readonly string?[] axisNames;

    internal Port(string name, NodeMetadata metadata)
    {
        if (!metadata.IsTensor || !Types.TryGetValue(metadata.ElementDataType, out var dtype))
        {
            var found = metadata.IsTensor ? $"{metadata.ElementDataType}" : $"{metadata.OnnxValueType}";
            throw new InvalidDataException(
                $"expected tensors of float32, float64, signed integers, uint8 or bool, found {found} for {name}");
        }
        (Name, DType, Shape, ElementType) = (name, dtype, [.. metadata.Dimensions], metadata.ElementDataType);
        // Exporters also write "?" and the like, for sizes that have nothing in common.
        axisNames =
            [.. metadata.SymbolicDimensions.Select(x => Regex.IsMatch(x, @"^(?!None$)[A-Za-z_]\w*$") ? x : null)];
    }

    public string Name { get; }

    public DType DType { get; }

    /// <summary>It may hold <see cref="Free"/>.</summary>
    public IReadOnlyList<int> Shape { get; }

    internal TensorElementType ElementType { get; }

    /// <summary>Such as <c>float32[N,18,9,9] planes</c>.</summary>
    public override string ToString()
    {
        var sizes = Shape.Select((size, axis) => size == Free ? axisNames[axis] ?? "?" : $"{size}");
        return $"{DType.ToString().ToLowerInvariant()}[{string.Join(',', sizes)}] {Name}";
    }

    /// <summary>
    /// Why the tensors do not fit, or null. Axes of one name must have one size, or ONNX Runtime would silently repeat
    /// a batch of one.
    /// </summary>
    internal static string? Misfit(IReadOnlyList<Port> ports, IReadOnlyList<TensorData> tensors)
    {
        if (ports.Count != tensors.Count)
        {
            return $"expected the inputs [{string.Join(", ", ports)}], found [{string.Join(", ", tensors)}]";
        }
        var sizes = new Dictionary<string, int>();
        foreach (var (port, tensor) in ports.Zip(tensors))
        {
            if (!port.Takes(tensor))
            {
                return $"expected {port}, found {tensor}";
            }
            foreach (var (name, size) in port.axisNames.Zip(tensor.Shape))
            {
                if (name != null && !sizes.TryAdd(name, size) && sizes[name] != size)
                {
                    return $"expected {port} with {name} = {sizes[name]} as before, found {tensor}";
                }
            }
        }
        return null;
    }

    private bool Takes(TensorData tensor) =>
        DType == tensor.DType
        && Shape.Count == tensor.Shape.Count
        && Shape.Zip(tensor.Shape).All(x => x.First == Free || x.First == x.Second);
}
