using TorchSharp.Modules;
using static TorchSharp.torch;
using static TorchSharp.torch.nn;

namespace Model;

/// <summary>A small network to start from: an LSTM, and a head for each target.</summary>
public sealed class Net : Module<Tensor, Tensor, Tensor[]>
{
    private const int Width = 32;

    private static readonly bool[] HasSteps = [@@TIMED@@];

    private readonly LSTM lstm;
    private readonly ModuleList<Module<Tensor, Tensor>> heads;

    public Net() : base(nameof(Net))
    {
        lstm = LSTM(@@SIZE@@, Width, batchFirst: true);
        heads = ModuleList<Module<Tensor, Tensor>>(@@HEADS@@);
        RegisterComponents();
    }

    /// <summary>Takes <c>[n, size, time]</c> and its mask. An output with steps has the time last too.</summary>
    public override Tensor[] forward(Tensor input, Tensor mask)
    {
        var steps = lstm.call(input.transpose(1, 2), null).Item1;
        var weights = mask.reshape(mask.shape[0], -1, steps.shape[1]).mean(new long[] { 1 }).unsqueeze(2);
        var pooled = (steps * weights).sum(1) / weights.sum(1).clamp_min(1e-6);
        Tensor Output(int at) => HasSteps[at] ? heads[at].call(steps).transpose(1, 2) : heads[at].call(pooled);
        return [.. Enumerable.Range(0, heads.Count).Select(Output)];
    }
}
