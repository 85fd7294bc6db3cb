using System.Security.Cryptography;
using System.Text;

namespace TensorInterop;

/// <summary>The fingerprint of a dataset's values, as <c>schemas/digest.md</c> defines it.</summary>
public sealed class Digest
{
    private Digest(long records, IReadOnlyDictionary<string, string> columns) =>
        (Records, Columns) = (records, columns);

    public long Records { get; }

    /// <summary>The SHA-256 of each column, in hexadecimal.</summary>
    public IReadOnlyDictionary<string, string> Columns { get; }

    /// <summary>Reads every batch and narrows its floats back to the canonical types.</summary>
    /// <exception cref="InexactValueException">A value does not narrow exactly.</exception>
    public static Digest Of(IRecordSource source) => Of(source, trace: null);

    /// <param name="trace">Receives the CRC-32C of every cell, record by record, to locate differences.</param>
    internal static Digest Of(IRecordSource source, Action<uint>? trace)
    {
        var columns = source.Columns;
        using var digester = new Digester(columns, trace);
        var scratch = Cells.Scratch(columns);
        long records = 0;
        foreach (var batch in source is IStoredSource stored ? Widening.InReusedMemory(stored) : source.ReadBatches())
        {
            for (var row = 0; row < batch.Count; row++, records++)
            {
                for (var index = 0; index < columns.Count; index++)
                {
                    var known = Cells.TryNarrow(batch, row, index, columns[index], records, scratch, out var value);
                    digester.Add(index, known, value);
                }
            }
        }
        return new Digest(records, digester.Finish());
    }

    /// <summary>The digest of the examples' stored values.</summary>
    public static Digest Of(ArrowExamples examples)
    {
        using var digester = new Digester(examples.Columns, trace: null);
        foreach (var batch in examples.InOrder())
        {
            for (var index = 0; index < examples.Columns.Count; index++)
            {
                for (var row = 0; row < batch.Count; row++)
                {
                    digester.Add(index, batch[index].TryRead(row, out var value), value);
                }
            }
        }
        return new Digest(examples.Count, digester.Finish());
    }

    /// <summary>The digest of the whole dataset, as <c>interop info</c> prints it.</summary>
    public override string ToString() =>
        Hashes.Sha256(Encoding.ASCII.GetBytes(string.Concat(Columns.Values.Order(StringComparer.Ordinal))));
}

/// <summary>Takes cells record by record, and gives each column's digest.</summary>
internal sealed class Digester(IReadOnlyList<Column> columns, Action<uint>? trace) : IDisposable
{
    private readonly IncrementalHash[] hashes = [.. columns.Select(Start)];

    public void Add(int index, bool known, ReadOnlySpan<byte> value)
    {
        hashes[index].AppendData(Cells.Prefix(columns[index], known, value.Length));
        hashes[index].AppendData(known ? value : []);
        trace?.Invoke(Cells.Crc(columns[index], known, value));
    }

    public Dictionary<string, string> Finish() =>
        columns.Zip(hashes).ToDictionary(x => x.First.Name, x => Hashes.Hex(x.Second.GetHashAndReset()));

    public void Dispose() => Array.ForEach(hashes, hash => hash.Dispose());

    private static IncrementalHash Start(Column column)
    {
        var hash = IncrementalHash.CreateHash(HashAlgorithmName.SHA256);
        hash.AppendData(Encoding.UTF8.GetBytes($"{column}\0"));
        return hash;
    }
}
