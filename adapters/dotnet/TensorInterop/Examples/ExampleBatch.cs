namespace TensorInterop;

/// <summary>Examples or padded sequences for one training step, as tensors <c>[n, ...]</c> by name.</summary>
/// <param name="Masks">By the name of what they mask: 0 where that is no label, or is padding.</param>
/// <param name="Index">Each row's position in the dataset.</param>
/// <param name="Extras">The columns of <see cref="LoaderOptions.Columns"/>.</param>
public sealed record ExampleBatch(
    IReadOnlyDictionary<string, TensorData> Inputs,
    IReadOnlyDictionary<string, TensorData> Targets,
    IReadOnlyDictionary<string, TensorData> Masks,
    IReadOnlyList<long> Index,
    IReadOnlyDictionary<string, ExtraColumn> Extras)
{
    /// <summary>The number of rows, n.</summary>
    public int Count => Index.Count;

    /// <param name="tensor">Gives a column's tensor by its name.</param>
    internal static ExampleBatch Of(
        Roles roles, Func<string, TensorData> tensor, long[] index, IEnumerable<ExtraColumn> extras) => new(
        roles.Inputs.ToDictionary(name => name, tensor),
        roles.Targets.ToDictionary(name => name, tensor),
        roles.Masks.ToDictionary(x => x.Key, x => tensor(x.Value)),
        index,
        extras.ToDictionary(x => x.Column.Name));
}
