namespace TensorInterop;

/// <summary>The usual mistakes in porting a tensor, each with a test of whether it explains every value.</summary>
internal static class Causes
{
    public static string? Likely(TensorData a, TensorData b, Tolerance tolerance)
    {
        if (a.Length == 0 || a.Length != b.Length || a.DType.IsComplex() != b.DType.IsComplex())
        {
            return null;
        }
        int[] axes = [.. Enumerable.Range(0, a.Shape.Count)], reversed = [.. Enumerable.Reverse(axes)];
        bool Explains(params int[] order) => order.Select(axis => a.Shape[axis]).SequenceEqual(b.Shape)
            && tolerance.Accepts(Permuted(a, order), b);
        TensorData ColumnMajor(TensorData tensor) => Permuted(tensor, reversed).View(tensor.DType, tensor.Shape);

        return axes switch
        {
            [.. var outer, var rows, var columns] when Explains([.. outer, columns, rows]) || Explains(reversed) =>
                "transposed",
            { Length: 4 } when Explains(0, 2, 3, 1) || Explains(0, 3, 1, 2) => "NCHW against NHWC",
            _ when !a.Shape.SequenceEqual(b.Shape) => null,
            { Length: > 1 } when tolerance.Accepts(a, ColumnMajor(b)) || tolerance.Accepts(ColumnMajor(a), b) =>
                "C against F order",
            _ when a.DType == b.DType && IsSwapped(a, b) => "byte-swapped",
            _ when a.DType.IsFloat() && b.DType.IsFloat() && (RoundsTo(a, b) || RoundsTo(b, a)) => "rounded to float16",
            _ => null,
        };
    }

    private static TensorData Permuted(TensorData tensor, int[] order)
    {
        var width = tensor.DType.Width();
        var result = new TensorData(tensor.DType, [.. order.Select(axis => tensor.Shape[axis])]);
        var strides =
            Array.ConvertAll(order, axis => tensor.Shape.Skip(axis + 1).Aggregate(width, (size, n) => size * n));
        for (var at = 0; at < tensor.Length; at++)
        {
            var (rest, from) = (at, 0);
            for (var axis = order.Length - 1; axis >= 0; axis--)
            {
                (rest, var index) = Math.DivRem(rest, result.Shape[axis]);
                from += index * strides[axis];
            }
            tensor.Bytes.Slice(from, width).CopyTo(result.Bytes[(at * width)..]);
        }
        return result;
    }

    private static bool IsSwapped(TensorData a, TensorData b)
    {
        // Widths are powers of two, so this mirrors a position within its number.
        var mirror = a.DType.Width() / Number.Parts(a.DType) - 1;
        return Enumerable.Range(0, a.Bytes.Length).All(at => a.Bytes[at ^ mirror] == b.Bytes[at]);
    }

    private static bool RoundsTo(TensorData fine, TensorData coarse) => Enumerable.Range(0, fine.Length).All(at =>
        default(Tolerance).Accepts(
            new Number(DType.Float16, BitConverter.HalfToUInt16Bits((Half)Number.Of(fine, at).Value)),
            Number.Of(coarse, at)));
}
