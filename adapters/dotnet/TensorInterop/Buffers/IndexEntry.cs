using System.Runtime.InteropServices;

namespace TensorInterop;

/// <summary>One write, laid out as in a segment's index.</summary>
[StructLayout(LayoutKind.Sequential)]
internal readonly record struct IndexEntry(
    long Time, long Writer, long Position, int Size, int Row, int Rows, int Planes, ulong Check = 0)
{
    public const int Bytes = 48;

    public (long Time, long Writer) Id => (Time, Writer);

    public byte[] ToBytes() => MemoryMarshal.AsBytes<IndexEntry>([this with { Check = ExpectedCheck() }]).ToArray();

    public bool IsSound(long segmentBytes) => Check == ExpectedCheck()
        && this is { Time: >= 0, Writer: >= 0, Position: >= 0, Size: > 0, Row: >= 0, Rows: > 0, Planes: >= 0 and <= 2 }
        && Position <= segmentBytes - Size
        && (long)Row + Rows <= Math.Min(8L * Size * Limits.Inflation, int.MaxValue);

    private ulong ExpectedCheck() =>
        Order.Draw((ulong)(Time + Writer + Position + Size + ((long)Row << 32) + Rows + ((long)Planes << 32)), 0);
}

/// <summary>A write, or its last rows, and the segment that holds it.</summary>
/// <param name="Skipped">The rows at its start that are left out.</param>
internal readonly record struct BufferWrite(IndexEntry Entry, Segment Segment, int Skipped = 0)
{
    public int Rows => Entry.Rows - Skipped;

    public int Row => Entry.Row + Skipped;
}
