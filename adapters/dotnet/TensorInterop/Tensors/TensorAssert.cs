namespace TensorInterop;

/// <summary>
/// Assertions for any test framework. Arrays, <see cref="IntTensor"/> and <see cref="FloatTensor"/> are taken as they
/// are. Finite values are equal if <c>|actual - expected| &lt;= atol + rtol * |expected|</c>, and by default only if
/// their bits are.
/// </summary>
public static class TensorAssert
{
    /// <summary>Compares a tensor with one in a safetensors file.</summary>
    /// <param name="name">It may be left out if the file has only one.</param>
    /// <exception cref="TensorsDifferException">They are not equal.</exception>
    public static void Equal(string fixture, TensorData actual, string? name = null, double atol = 0, double rtol = 0)
    {
        if (TensorDifference.Of(actual, Safetensors.Read(fixture, name), atol, rtol) is { } difference)
        {
            throw new TensorsDifferException([difference.Named(name ?? "")], fixture);
        }
    }

    /// <summary>Compares named tensors with all those of a safetensors file.</summary>
    /// <exception cref="TensorsDifferException">They are not equal.</exception>
    public static void Equal(
        string fixture, IReadOnlyDictionary<string, TensorData> actual, double atol = 0, double rtol = 0)
    {
        if (TensorDifference.Of(actual, Safetensors.Read(fixture), atol, rtol) is [_, ..] differences)
        {
            throw new TensorsDifferException(differences, fixture);
        }
    }

    /// <exception cref="TensorsDifferException">They are not equal.</exception>
    public static void Equal(TensorData expected, TensorData actual, double atol = 0, double rtol = 0)
    {
        if (TensorDifference.Of(actual, expected, atol, rtol) is { } difference)
        {
            throw new TensorsDifferException([difference], "what is expected");
        }
    }
}

/// <summary>Its message has a line for each difference.</summary>
public sealed class TensorsDifferException(IReadOnlyList<TensorDifference> differences, string expected)
    : Exception($"not equal to {expected}:\n{string.Join('\n', differences)}")
{
    public IReadOnlyList<TensorDifference> Differences { get; } = differences;
}
