using TorchSharp;

namespace TensorInterop;

/// <summary>Copies between this library's tensors and TorchSharp's. Every result owns its memory.</summary>
public static class TorchTensors
{
    /// <summary>One copy, and a second if <paramref name="device"/> is not the CPU.</summary>
    public static torch.Tensor ToTorch(this TensorData data, torch.Device? device = null)
    {
        var type = (torch.ScalarType)TorchSharpFile.CodeOf(data);
        var tensor = torch.empty([.. data.Shape.Select(n => (long)n)], type, torch.CPU);
        if (data.Length > 0)
        {
            tensor.bytes = data.Bytes;
        }
        return device == null || device.type == DeviceType.CPU ? tensor : tensor.to(device, disposeAfter: true);
    }

    /// <summary>Tensors that stay valid after the loader has moved on. A dispose scope frees them.</summary>
    public static (torch.Tensor Planes, torch.Tensor Policy, torch.Tensor Outcome, torch.Tensor OutcomeMask) ToTorch(
        this Batch batch, torch.Device? device = null)
    {
        var views = batch.AsTensors();
        return (
            views["planes"].ToTorch(device),
            views["policy"].ToTorch(device),
            views["outcome"].ToTorch(device),
            views["outcome_mask"].ToTorch(device));
    }

    /// <summary>A copy from any device and strides, for <see cref="TensorAssert"/> or a file.</summary>
    public static TensorData ToData(this torch.Tensor tensor)
    {
        var dtype = TorchSharpFile.TypeOf((long)tensor.dtype);
        if (dtype == null || tensor.is_sparse)
        {
            throw new ArgumentException($"expected a dense tensor of numbers or booleans, found {tensor}");
        }
        var data = new TensorData(dtype.Value, Array.ConvertAll(tensor.shape, n => checked((int)n)));
        if (data.Length > 0)
        {
            using var scope = torch.NewDisposeScope();
            tensor.detach().cpu().resolve_conj().resolve_neg().contiguous().bytes.CopyTo(data.Bytes);
        }
        return data;
    }
}
