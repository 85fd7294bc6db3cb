using static TorchSharp.torch;

/// <summary>Means over a batch. A mask is 0 where the target is no label, and null means all ones.</summary>
internal static class Losses
{
    /// <summary>The classes lie along axis 1. A target is the number of one, or a distribution.</summary>
    public static Tensor CrossEntropy(Tensor logits, Tensor target, Tensor? mask)
    {
        var logs = logits.log_softmax(1);
        return target.dim() < logs.dim()
            ? Mean(-logs.gather(1, target.to_type(ScalarType.Int64).unsqueeze(1)), mask)
            : Mean(-(target * logs), mask) * logs.shape[1];
    }

    public static Tensor BinaryCrossEntropy(Tensor probabilities, Tensor target, Tensor? mask)
    {
        var p = probabilities.reshape(target.shape).clamp_min(1e-7).clamp_max(1 - 1e-7);
        var y = target.to_type(ScalarType.Float32);
        return Mean(-(y * p.log() + (ones_like(y) - y) * (ones_like(p) - p).log()), mask);
    }

    public static Tensor SquaredError(Tensor output, Tensor target, Tensor? mask) =>
        Mean((output.reshape(target.shape) - target).square(), mask);

    public static Tensor AbsoluteError(Tensor output, Tensor target, Tensor? mask) =>
        Mean((output.reshape(target.shape) - target).abs(), mask);

    /// <summary>A mask is by row, by row and step, or by value.</summary>
    private static Tensor Mean(Tensor errors, Tensor? mask)
    {
        while (mask is not null && mask.dim() < errors.dim())
        {
            mask = mask.unsqueeze(1);
        }
        return (mask is null ? errors : errors * mask).mean();
    }
}
