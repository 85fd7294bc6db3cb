// Runs the cases of model_runners.py in TorchSharp. It is built beside them.

using System;
using System.IO;
using System.Linq;
using System.Runtime.CompilerServices;
using TorchSharp;
using static TorchSharp.torch;

const double LearningRate = 0.01;

for (var i = 0; Directory.Exists($"case{i}"); i++)
{
    using var scope = NewDisposeScope();
    var folder = $"case{i}";
    using var net = (nn.Module)Activator.CreateInstance(Type.GetType($"Case{i}.Net")!)!;
    net.load($"{folder}/model/weights.dat");
    var (inputs, labels) = (Load(folder, "input"), Load(folder, "label"));
    Save(folder, "output", Forward(net, inputs, train: false));
    if (labels.Length > 0)
    {
        using var optimizer = optim.SGD(net.parameters(), LearningRate);
        Forward(net, inputs, train: true)
            .Zip(labels, (output, label) => nn.functional.mse_loss(output, label))
            .Aggregate((sum, loss) => sum + loss)
            .backward();
        optimizer.step();
        net.save($"{folder}/trained");
        Save(folder, "trained_output", Forward(net, inputs, train: false));
    }
}

var version = typeof(torch).Assembly.GetName().Version!.ToString(3);
File.WriteAllText("library", $"TorchSharp {version} on libtorch {__version__}");

// By reflection, since each network has its own number of inputs and outputs.
static Tensor[] Forward(nn.Module net, Tensor[] inputs, bool train)
{
    net.train(train);
    var result = net.GetType().GetMethod("forward")!.Invoke(net, [.. inputs]);
    return result is ITuple tuple
        ? [.. Enumerable.Range(0, tuple.Length).Select(i => (Tensor)tuple[i]!)]
        : [(Tensor)result!];
}

static Tensor[] Load(string folder, string role) =>
    [.. Directory.GetFiles(folder, $"{role}_*").Select((_, i) => Tensor.Load($"{folder}/{role}_{i}"))];

static void Save(string folder, string role, Tensor[] tensors)
{
    for (var i = 0; i < tensors.Length; i++)
    {
        tensors[i].contiguous().Save($"{folder}/{role}_{i}");
    }
}
