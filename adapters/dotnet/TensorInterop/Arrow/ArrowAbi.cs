using System.Runtime.InteropServices;

namespace TensorInterop;

// The three structures of Arrow's C data interface. Their producer fills them in.
#pragma warning disable CS0649

[StructLayout(LayoutKind.Sequential)]
internal unsafe struct ArrowSchema
{
    public byte* Format, Name, Metadata;
    public long Flags, ChildCount;
    public ArrowSchema** Children;
    public ArrowSchema* Dictionary;
    public delegate* unmanaged<ArrowSchema*, void> Release;
    public void* PrivateData;
}

[StructLayout(LayoutKind.Sequential)]
internal unsafe struct ArrowArray
{
    public long Length, NullCount, Offset, BufferCount, ChildCount;
    public byte** Buffers;
    public ArrowArray** Children;
    public ArrowArray* Dictionary;
    public delegate* unmanaged<ArrowArray*, void> Release;
    public void* PrivateData;
}

[StructLayout(LayoutKind.Sequential)]
internal unsafe struct ArrowArrayStream
{
    public delegate* unmanaged<ArrowArrayStream*, ArrowSchema*, int> GetSchema;
    public delegate* unmanaged<ArrowArrayStream*, ArrowArray*, int> GetNext;
    public delegate* unmanaged<ArrowArrayStream*, byte*> GetLastError;
    public delegate* unmanaged<ArrowArrayStream*, void> Release;
    public void* PrivateData;
}
