namespace TensorInterop;

/// <summary>Padded sequences, which the caller owns. A tensor at each step is <c>[n, size, time]</c>.</summary>
/// <param name="Tensors">By name: <c>features_0</c>, <c>labels_0</c>, <c>features_masks_0</c> and so on.</param>
public sealed record SequenceBatch(IReadOnlyDictionary<string, TensorData> Tensors)
{
    /// <summary>The number of sequences.</summary>
    public int Count => Features[0].Shape[0];

    public IReadOnlyList<TensorData> Features =>
        [.. Streams("features", Tensors.ContainsKey).Select(x => Tensors[x.Name])];

    public IReadOnlyList<TensorData> Labels => [.. Streams("labels", Tensors.ContainsKey).Select(x => Tensors[x.Name])];

    /// <summary>One for each input. Null means all ones.</summary>
    public IReadOnlyList<TensorData?> FeatureMasks => Masks("features");

    /// <summary>One for each output. Null means all ones.</summary>
    public IReadOnlyList<TensorData?> LabelMasks => Masks("labels");

    /// <summary>The names of the inputs or the outputs that exist, each with that of its mask.</summary>
    internal static IEnumerable<(string Name, string Mask)> Streams(string kind, Func<string, bool> exists) =>
        Enumerable.Range(0, int.MaxValue).Select(i => ($"{kind}_{i}", $"{kind}_masks_{i}"))
            .TakeWhile(x => exists(x.Item1));

    private TensorData?[] Masks(string kind) =>
        [.. Streams(kind, Tensors.ContainsKey).Select(x => Tensors.GetValueOrDefault(x.Mask))];
}
