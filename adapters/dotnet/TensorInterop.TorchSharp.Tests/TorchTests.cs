using System.Numerics;
using TorchSharp;

namespace TensorInterop.Tests;

public static class TorchTests
{
    public static void TorchSharpAndTheCoreReadEachOthersTensors()
    {
        var tensors = Safetensors.Read(Vectors("tensors/all.safetensors"));
        tensors["complex128"] = new Complex[] { new(0.1, -0.0) };
        foreach (var (name, data) in tensors)
        {
            if (name is "uint16" or "uint32" or "uint64")
            {
                AssertThrows<ArgumentException>(() => data.ToTorch(), $"TorchSharp has no {name}");
                continue;
            }
            using var scope = torch.NewDisposeScope();
            data.ToTorch().Save($"{name}.dat");
            TorchSharpFile.WriteTensor("ours", data);
            AssertSame(File.ReadAllBytes($"{name}.dat"), File.ReadAllBytes("ours"));
            TensorAssert.Equal(data, torch.Tensor.Load("ours").ToData());
        }
    }

    public static void AStateDictGoesBothWays()
    {
        static torch.nn.Module Net() => torch.nn.Sequential(torch.nn.Conv2d(2, 3, 1), torch.nn.BatchNorm2d(3));
        using torch.nn.Module saved = Net(), loaded = Net();
        saved.save("theirs");
        TorchSharpFile.WriteStateDict("ours", TorchSharpFile.ReadStateDict("theirs"));
        loaded.load("ours");
        AssertSameTensors(
            TorchSharpFile.ReadStateDict("theirs"),
            loaded.state_dict().ToDictionary(x => x.Key, x => x.Value.ToData()));
    }

    public static void ViewsAreCopiedByTheirValues()
    {
        using var scope = torch.NewDisposeScope();
        var grid = torch.arange(6, dtype: torch.float32, requires_grad: true).reshape(2, 3);
        TensorAssert.Equal(new float[,] { { 1, 4 }, { 2, 5 } }, grid.t().narrow(0, 1, 2).ToData());
        TensorAssert.Equal(
            new Complex[] { new(1, -2) }, TensorData.Of(new Complex[] { new(1, 2) }).ToTorch().conj().ToData());
    }

    public static void TensorsOutliveTheirBatch()
    {
        using var scope = torch.NewDisposeScope();
        var loader = new Loader(ArrowFile.Records(Vectors("example.arrow")), 1, new() { Shuffle = false });
        var batches = loader.Select(batch => batch.ToTorch()).ToList();
        TensorAssert.Equal(new FloatTensor([1, 0, 0, 0, 1, 1, 0, 0, 1], 1, 1, 3, 3), batches[0].Planes.ToData());
        TensorAssert.Equal(new[,] { { 0.125f, 0.5f, 0.375f } }, batches[0].Policy.ToData());
        AssertSame([(-1, 1), (0, 0)], batches.Select(x => (x.Outcome.item<float>(), x.OutcomeMask.item<float>())));
    }
}
