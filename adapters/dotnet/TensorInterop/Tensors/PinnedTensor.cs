using System.Runtime.InteropServices;

namespace TensorInterop;

/// <summary>Keeps an array or a tensor alive and in place until it is disposed of, so that NumPy can view it.</summary>
public sealed class PinnedTensor : IDisposable
{
    private GCHandle handle;

    /// <param name="values">Anything that <see cref="TensorData.Of(object)"/> takes.</param>
    public PinnedTensor(object values)
    {
        var tensor = TensorData.Of(values);
        (TypeName, Shape) = (tensor.DType.Name(), [.. tensor.Shape]);
        handle = GCHandle.Alloc(tensor.Storage, GCHandleType.Pinned);
    }

    /// <summary>As NumPy spells it.</summary>
    public string TypeName { get; }

    public int[] Shape { get; }

    public long Address => handle.AddrOfPinnedObject();

    /// <summary>A new array of a type that NumPy names, or null if .NET has no such type.</summary>
    public static Array? NewArray(string typeName, int[] shape) =>
        DTypes.Elements.FirstOrDefault(x => x.Key.Name() == typeName).Value is { } element
            ? Array.CreateInstance(element, shape)
            : null;

    public void Dispose()
    {
        if (handle.IsAllocated)
        {
            handle.Free();
        }
    }
}
