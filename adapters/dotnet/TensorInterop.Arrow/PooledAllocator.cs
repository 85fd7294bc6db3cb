using System.Buffers;
using System.Runtime.InteropServices;
using Apache.Arrow.Memory;

namespace TensorInterop;

/// <summary>
/// Memory that goes back to the pool once it is both disposed of and unpinned. Apache.Arrow's own allocator
/// throws if a batch from a file is disposed of while it is exported, and gets fresh pages for every batch.
/// </summary>
internal sealed class PooledAllocator : MemoryAllocator
{
    public static PooledAllocator Shared { get; } = new();

    protected override IMemoryOwner<byte> AllocateInternal(int length, out int bytesAllocated) =>
        new Lease(bytesAllocated = length);

    private sealed class Lease(int length) : MemoryManager<byte>
    {
        private readonly byte[] array = ArrayPool<byte>.Shared.Rent(length);
        private int holders = 1, disposed;

        public override Span<byte> GetSpan() => array.AsSpan(0, length);

        public override unsafe MemoryHandle Pin(int elementIndex = 0)
        {
            Interlocked.Increment(ref holders);
            var handle = GCHandle.Alloc(array, GCHandleType.Pinned);
            return new MemoryHandle((byte*)handle.AddrOfPinnedObject() + elementIndex, handle, this);
        }

        public override void Unpin()
        {
            if (Interlocked.Decrement(ref holders) == 0)
            {
                ArrayPool<byte>.Shared.Return(array);
            }
        }

        protected override bool TryGetArray(out ArraySegment<byte> segment)
        {
            segment = new(array, 0, length);
            return true;
        }

        protected override void Dispose(bool disposing)
        {
            if (Interlocked.Exchange(ref disposed, 1) == 0)
            {
                Unpin();
            }
        }
    }
}
