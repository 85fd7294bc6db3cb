// Trains a small policy-value network on canonical records: dotnet run -c Release -- RECORDS [EPOCHS]
using TensorInterop;
using TorchSharp;
using static TorchSharp.torch;
using static TorchSharp.torch.nn;

if (args.Length is not (1 or 2))
{
    Console.Error.WriteLine("usage: RECORDS.arrow [EPOCHS]");
    return 2;
}
var records = ArrowFile.Records(args[0]);
var loader = new Loader(records, batchSize: 64);
manual_seed(0);
using var net = new PolicyValueNet(records.Columns[0].Shape[0]);
using var optimizer = optim.Adam(net.parameters(), lr: 3e-3);

for (var epoch = 0; epoch < (args.Length > 1 ? int.Parse(args[1]) : 3); epoch++)
{
    var (policyTotal, valueTotal, steps) = (0f, 0f, 0);
    foreach (var batch in loader)
    {
        using var scope = NewDisposeScope();
        var (planes, policy, outcome, known) = batch.ToTorch();
        var (logits, value) = net.call(planes);
        var policyLoss = -(policy * logits.log_softmax(1)).sum(1).mean();
        var valueLoss = ((value - outcome).square() * known).mean();
        optimizer.zero_grad();
        (policyLoss + valueLoss).backward();
        optimizer.step();
        policyTotal += policyLoss.item<float>();
        valueTotal += valueLoss.item<float>();
        steps++;
    }
    Console.WriteLine($"epoch {epoch}: policy loss {policyTotal / steps:F3}, value loss {valueTotal / steps:F3}");
}
return 0;

internal sealed class PolicyValueNet : Module<Tensor, (Tensor Logits, Tensor Value)>
{
    private const int Filters = 32;

    private readonly Module<Tensor, Tensor> trunk, points, passAndValue;

    public PolicyValueNet(int planes) : base(nameof(PolicyValueNet))
    {
        static Module<Tensor, Tensor> Block(int inputs) =>
            Sequential(Conv2d(inputs, Filters, 3, padding: 1), BatchNorm2d(Filters), ReLU());

        trunk = Sequential(Block(planes), Block(Filters), Block(Filters));
        points = Conv2d(Filters, 1, 1);
        passAndValue = Linear(Filters, 2);
        RegisterComponents();
    }

    public override (Tensor Logits, Tensor Value) forward(Tensor planes)
    {
        var features = trunk.call(planes);
        var both = passAndValue.call(features.mean([2, 3])).split(1, dim: 1);
        return (cat([points.call(features).flatten(1), both[0]], dim: 1), both[1].squeeze(1).tanh());
    }
}
