using TorchSharp.Modules;
using static TorchSharp.torch;
using static TorchSharp.torch.nn;

namespace Model;

/// <summary>A small network to start from: an encoder for each input, and a head for each target.</summary>
public sealed class Net : Module<Tensor[], Tensor[]>
{
    private const int Width = 64;

    private readonly ModuleList<Module<Tensor, Tensor>> encoders, heads;

    public Net() : base(nameof(Net))
    {
        encoders = ModuleList<Module<Tensor, Tensor>>(@@ENCODERS@@);
        heads = ModuleList<Module<Tensor, Tensor>>(@@HEADS@@);
        RegisterComponents();
    }

    public override Tensor[] forward(Tensor[] inputs)
    {
        var features = inputs.Select((input, at) => encoders[at].call(input)).Aggregate((a, b) => a + b).relu();
        return [.. Enumerable.Range(0, heads.Count).Select(at => heads[at].call(features))];
    }

    private static Module<Tensor, Tensor> Dense(int size) => Sequential(BatchNorm1d(size), Linear(size, Width));

    private static Module<Tensor, Tensor> Convolved(int channels, int height, int width)
    {
        var stride = (Math.Max(height, width) + 19) / 20;
        var size = 8 * ((height - 1) / stride + 1) * ((width - 1) / stride + 1);
        return Sequential(
            BatchNorm2d(channels),
            Conv2d(channels, 8, 3, stride: stride, padding: 1),
            ReLU(),
            Flatten(),
            Linear(size, Width));
    }
}
