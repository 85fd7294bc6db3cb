using System.Numerics;
using System.Runtime.CompilerServices;
using System.Runtime.InteropServices;
using System.Security.Cryptography;

namespace TensorInterop;

internal static class Hashes
{
    public static string Hex(byte[] hash) => Convert.ToHexString(hash).ToLowerInvariant();

    public static string Sha256(ReadOnlySpan<byte> data) => Hex(SHA256.HashData(data));

    /// <param name="before">The CRC of the bytes that come before these.</param>
    [MethodImpl(MethodImplOptions.AggressiveOptimization)]
    public static uint Crc32C(ReadOnlySpan<byte> data, uint before = 0)
    {
        var crc = ~before;
        foreach (var word in MemoryMarshal.Cast<byte, ulong>(data))
        {
            crc = BitOperations.Crc32C(crc, word);
        }
        foreach (var value in data[(data.Length & ~7)..])
        {
            crc = BitOperations.Crc32C(crc, value);
        }
        return ~crc;
    }
}
