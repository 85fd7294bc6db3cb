using static System.FormattableString;

namespace TensorInterop;

/// <summary>How two tensors differ, as <c>schemas/tensors.md</c> defines it.</summary>
/// <param name="Actual">Null if only the other side has the tensor, and likewise <paramref name="Expected"/>.</param>
/// <param name="Values">Null unless type and shape agree.</param>
/// <param name="Cause">A mistake that would explain every value, such as <c>transposed</c>.</param>
public sealed record TensorDifference(
    string Name, TensorData? Actual, TensorData? Expected, ValueDifference? Values = null, string? Cause = null)
{
    /// <summary>Null if they are equal. Without a tolerance that means the same bits, or two NaNs.</summary>
    public static TensorDifference? Of(TensorData actual, TensorData expected, double atol = 0, double rtol = 0)
    {
        if (!(atol >= 0 && rtol >= 0))
        {
            throw new ArgumentException(Invariant($"tolerances must be 0 or more, not atol {atol} and rtol {rtol}"));
        }
        var tolerance = new Tolerance(atol, rtol);
        if (actual.ToString() != expected.ToString())
        {
            var onlyTheType = actual.DType.IsComplex() == expected.DType.IsComplex()
                && tolerance.Accepts(actual, expected);
            return new("", actual, expected, null, onlyTheType ? null : Causes.Likely(actual, expected, tolerance));
        }
        return !actual.Bytes.SequenceEqual(expected.Bytes)
            && ValueDifference.Of(actual, expected, tolerance) is { } values
            ? new("", actual, expected, values, Causes.Likely(actual, expected, tolerance))
            : null;
    }

    /// <summary>Every difference of two sets. Two lone tensors are a pair if either has no name.</summary>
    public static IReadOnlyList<TensorDifference> Of(
        IReadOnlyDictionary<string, TensorData> actual,
        IReadOnlyDictionary<string, TensorData> expected,
        double atol = 0,
        double rtol = 0)
    {
        var names = actual.Keys.Union(expected.Keys).ToList();
        var pairs = actual.Count == 1 && expected.Count == 1 && names.Contains("")
            ? [(string.Concat(names), actual.Values.Single(), expected.Values.Single())]
            : names.ConvertAll(x => (Name: x, A: actual.GetValueOrDefault(x), B: expected.GetValueOrDefault(x)));
        return [.. pairs
            .Select(x => x.A == null || x.B == null ? new(x.Name, x.A, x.B) : Of(x.A, x.B, atol, rtol)?.Named(x.Name))
            .OfType<TensorDifference>()];
    }

    public override string ToString()
    {
        var facts = (Actual, Expected) switch
        {
            (null, _) => $"expected {Expected}, but it is missing",
            (_, null) => $"found {Actual}, but it is not expected",
            _ => Values?.ToString() ?? $"found {Actual}, expected {Expected}",
        };
        var label = Name == "" ? "the tensor" : $"tensor '{Name}'";
        return Cause == null ? $"{label}: {facts}" : $"{label}: {facts}; likely cause: {Cause}";
    }

    internal TensorDifference Named(string name) => this with { Name = name };
}

/// <summary>The differing values of two tensors of one type and shape.</summary>
/// <param name="Index">The first in row-major order, with both values there.</param>
/// <param name="Absolute">The largest error among finite pairs, or null. Likewise the other two.</param>
public sealed record ValueDifference(
    int Count,
    int Length,
    IReadOnlyList<int> Index,
    string Actual,
    string Expected,
    double? Absolute,
    double? Relative,
    ulong? Ulp)
{
    public override string ToString() =>
        Invariant($"{Count:N0} of {Length:N0} values differ, first at [{string.Join(", ", Index)}]: ")
        + $"found {Actual}, expected {Expected}"
        + (Absolute == null ? "" : Invariant($"; largest errors: absolute {Absolute:G3}, relative {Relative:G3}"))
        + (Ulp == null ? "" : Invariant($", ULP {Ulp:N0}"));

    internal static ValueDifference? Of(TensorData actual, TensorData expected, Tolerance tolerance)
    {
        var (count, first, parts) = (0, 0, Number.Parts(actual.DType));
        (double? Absolute, double? Relative, ulong? Ulp) most = default;
        foreach (var at in tolerance.Differing(actual, expected))
        {
            first = count++ == 0 ? at : first;
            for (var part = at * parts; part < (at + 1) * parts; part++)
            {
                var (a, b) = (Number.Of(actual, part), Number.Of(expected, part));
                if (double.IsFinite(a.Value) && double.IsFinite(b.Value))
                {
                    var distance = a.Distance(b);
                    most = (
                        Math.Max(most.Absolute ?? 0, distance),
                        Math.Max(most.Relative ?? 0, distance == 0 ? 0 : distance / Math.Abs(b.Value)),
                        a.DType.IsFloat() ? Math.Max(most.Ulp ?? 0, (ulong)Int128.Abs(a.Step - b.Step)) : null);
                }
            }
        }
        return count == 0 ? null : new(
            count, actual.Length, Unravel(first, actual.Shape), Spell(actual, first), Spell(expected, first),
            most.Absolute, most.Relative, most.Ulp);
    }

    private static int[] Unravel(int at, IReadOnlyList<int> shape)
    {
        var index = new int[shape.Count];
        for (var axis = index.Length - 1; axis >= 0; axis--)
        {
            (at, index[axis]) = Math.DivRem(at, shape[axis]);
        }
        return index;
    }

    private static string Spell(TensorData tensor, int at) => tensor.DType.IsComplex()
        ? $"({Number.Of(tensor, 2 * at)}, {Number.Of(tensor, 2 * at + 1)})"
        : Number.Of(tensor, at).ToString();
}
