namespace TensorInterop;

/// <summary>A tensor holds a value that its column's canonical type cannot, so it has been changed.</summary>
public sealed class InexactValueException(string column, long record, string problem)
    : Exception($"{column} of record {record}: {problem}")
{
    public string Column { get; } = column;

    /// <summary>The index of the record in its dataset, from 0.</summary>
    public long Record { get; } = record;
}
