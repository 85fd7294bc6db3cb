using TensorInterop;
using static TorchSharp.torch;

const int BatchSize = 32;
var epochs = args.Length > 0 ? int.Parse(args[0]) : 5;
var data = new @@DATASET@@("data.arrow");
// A batch norm cannot train on a last batch of one row.
var loader = new @@LOADER@@(data, BatchSize, new() { DropLast = data.Count > BatchSize });
manual_seed(0);
using var net = new Model.Net();
@@LOAD@@using var optimizer = optim.Adam(net.parameters().Where(weight => weight.requires_grad), lr: 3e-3);

for (var epoch = 0; epoch < epochs; epoch++)
{
    var losses = new List<float>();
    foreach (var batch in loader)
    {
        using var scope = NewDisposeScope();
@@STEP@@
        optimizer.zero_grad();
        loss.backward();
        optimizer.step();
        losses.Add(loss.item<float>());
    }
    Console.WriteLine(FormattableString.Invariant($"epoch {epoch}: loss {losses.Average():F4}"));
}
net.save("trained.dat");
