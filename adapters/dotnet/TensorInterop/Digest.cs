using System.Buffers.Binary;
using System.Numerics;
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
    /// <param name="trace">Receives the CRC-32C of every cell, record by record, to locate differences.</param>
    /// <exception cref="InexactValueException">A value does not narrow exactly.</exception>
    public static Digest Of(IRecordSource source, Action<uint>? trace = null)
    {
        var columns = source.Columns;
        var hashes = columns.Select(_ => IncrementalHash.CreateHash(HashAlgorithmName.SHA256)).ToList();
        try
        {
            foreach (var (column, hash) in columns.Zip(hashes))
            {
                hash.AppendData(Encoding.UTF8.GetBytes($"{column}\0"));
            }
            long records = 0;
            foreach (var batch in source.ReadBatches())
            {
                for (var row = 0; row < batch.Count; row++, records++)
                {
                    for (var index = 0; index < columns.Count; index++)
                    {
                        var cell = Cells.Encode(batch, row, index, columns[index], records);
                        hashes[index].AppendData(cell);
                        trace?.Invoke(Crc32C(cell));
                    }
                }
            }
            var byName = columns.Zip(hashes).ToDictionary(x => x.First.Name, x => Hex(x.Second.GetHashAndReset()));
            return new Digest(records, byName);
        }
        finally
        {
            hashes.ForEach(hash => hash.Dispose());
        }
    }

    /// <summary>The digest of the whole dataset, as <c>interop info</c> prints it.</summary>
    public override string ToString() =>
        Hex(SHA256.HashData(Encoding.ASCII.GetBytes(string.Concat(Columns.Values.Order(StringComparer.Ordinal)))));

    private static string Hex(byte[] hash) => Convert.ToHexString(hash).ToLowerInvariant();

    private static uint Crc32C(ReadOnlySpan<byte> data)
    {
        var crc = uint.MaxValue;
        for (; data.Length >= sizeof(ulong); data = data[sizeof(ulong)..])
        {
            crc = BitOperations.Crc32C(crc, BinaryPrimitives.ReadUInt64LittleEndian(data));
        }
        foreach (var value in data)
        {
            crc = BitOperations.Crc32C(crc, value);
        }
        return ~crc;
    }
}
