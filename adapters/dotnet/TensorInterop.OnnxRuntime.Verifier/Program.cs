// Runs models for `interop verify`. schemas/verify.md says how.

using Microsoft.ML.OnnxRuntime;
using TensorInterop;

try
{
    foreach (var folder in args)
    {
        using var net = new Predictor(Path.Join(folder, "model.onnx"), threads: 1);
        var inputs = Safetensors.Read(Path.Join(folder, "inputs.safetensors"));
        var outputs = net.Predict(net.Inputs.Select((_, i) => inputs[$"{i}"]).ToArray());
        var numbered = net.Outputs.Select((port, i) => ($"{i}", outputs[port.Name])).ToDictionary();
        Safetensors.Write(Path.Join(folder, "outputs.safetensors"), numbered);
    }
}
catch (Exception e) when (e is ArgumentException or InvalidDataException)
{
    Console.Error.WriteLine(e.Message);
    return 1;
}
Console.WriteLine($"onnxruntime {OrtEnv.Instance().GetVersionString()} in C#");
return 0;
