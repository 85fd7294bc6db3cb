using Microsoft.ML.OnnxRuntime;

namespace TensorInterop;

/// <summary>
/// An ONNX model, loaded into ONNX Runtime. Several threads may use it at once. A prediction gives every output, in
/// memory that the caller owns. Inputs are never converted: one that does not fit is an
/// <see cref="ArgumentException"/>.
/// </summary>
/// <example>
/// <code>
/// using var net = new Predictor("net.onnx");
/// Span&lt;float&gt; policy = net.Predict(new float[1, 18, 9, 9])["policy"].Values&lt;float&gt;();
/// </code>
/// </example>
public sealed class Predictor : IDisposable
{
    private readonly string path;
    private readonly InferenceSession session;
    private readonly ReaderWriterLockSlim inUse = new();
    private bool disposed;

    /// <param name="threads">
    /// How many work on one prediction, or 0 for one a core. Choose 1 if many threads predict at once.
    /// </param>
    public Predictor(string path, int threads = 0)
    {
        ArgumentOutOfRangeException.ThrowIfNegative(threads);
        this.path = File.Exists(path) ? path : throw new FileNotFoundException($"{path}: no such file", path);
        OrtEnv.Instance().DisableTelemetryEvents();
        using var options = new SessionOptions
        {
            IntraOpNumThreads = threads,
            LogSeverityLevel = OrtLoggingLevel.ORT_LOGGING_LEVEL_FATAL, // Errors are thrown.
        };
        try
        {
            session = new InferenceSession(path, options);
            Inputs = [.. session.InputNames.Select(name => new Port(name, session.InputMetadata[name]))];
            Outputs = [.. session.OutputNames.Select(name => new Port(name, session.OutputMetadata[name]))];
            Encoding = Encodings.StatedIn(session.ModelMetadata);
        }
        catch (Exception e) when (e is OnnxRuntimeException or InvalidDataException)
        {
            session?.Dispose();
            throw new InvalidDataException($"{path}: {e.Message}; `interop convert` writes other models as ONNX", e);
        }
    }

    public IReadOnlyList<Port> Inputs { get; }

    public IReadOnlyList<Port> Outputs { get; }

    /// <summary>That of the records which the model takes, or null if its file states none.</summary>
    public RecordEncoding? Encoding { get; }

    /// <summary>For inputs in the model's order. Arrays of any rank will do.</summary>
    public IReadOnlyDictionary<string, TensorData> Predict(params TensorData[] inputs)
    {
        if (Port.Misfit(Inputs, inputs) is { } reason)
        {
            throw Refusal(reason);
        }
        inUse.EnterReadLock();
        try
        {
            ObjectDisposedException.ThrowIf(disposed, this);
            return Run(inputs);
        }
        catch (OnnxRuntimeException e)
        {
            throw Refusal(e.Message, e);
        }
        finally
        {
            inUse.ExitReadLock();
        }
    }

    /// <summary>For inputs by name.</summary>
    public IReadOnlyDictionary<string, TensorData> Predict(IReadOnlyDictionary<string, TensorData> inputs) =>
        inputs.Count == Inputs.Count && Inputs.All(port => inputs.ContainsKey(port.Name))
            ? Predict(Inputs.Select(port => inputs[port.Name]).ToArray())
            : throw Refusal(
                $"expected the inputs [{string.Join(", ", Inputs)}], found [{string.Join(", ", inputs.Keys)}]");

    /// <summary>
    /// For a batch of these records, which are refused if the model states another encoding. The planes go to the
    /// input named <c>planes</c>, or else to the first. Any other input takes the extra column of its name.
    /// </summary>
    public IReadOnlyDictionary<string, TensorData> Predict(RecordDataset records, Batch batch)
    {
        if (Encoding != null && Encodings.Misfit(Encoding, records.Encoding) is { } reason)
        {
            throw Refusal($"{reason}; to run it all the same, give it plain tensors");
        }
        var board = Inputs.FirstOrDefault(port => port.Name == "planes") ?? Inputs.FirstOrDefault();
        return Predict(Inputs.Select(port => port == board ? batch.AsTensors()["planes"] : Extra(port)).ToArray());

        TensorData Extra(Port port) => batch.Extras.GetValueOrDefault(port.Name)?.ToTensor()
            ?? throw Refusal($"it takes {port}, which the batch lacks; ask the loader for the column \"{port.Name}\"");
    }

    /// <summary>Waits for predictions that are under way, and frees the model.</summary>
    public void Dispose()
    {
        inUse.EnterWriteLock();
        try
        {
            disposed = true;
            session.Dispose();
        }
        finally
        {
            inUse.ExitWriteLock();
        }
    }

    private Dictionary<string, TensorData> Run(TensorData[] inputs)
    {
        var values = new List<OrtValue>();
        try
        {
            foreach (var (port, tensor) in Inputs.Zip(inputs))
            {
                long[] shape = [.. tensor.Shape.Select(size => (long)size)];
                values.Add(OrtValue.CreateAllocatedTensorValue(OrtAllocator.DefaultInstance, port.ElementType, shape));
                tensor.Bytes.CopyTo(values[^1].GetTensorMutableRawData());
            }
            using var options = new RunOptions();
            using var results = session.Run(options, session.InputNames, values, session.OutputNames);
            return Outputs.Zip(results).ToDictionary(x => x.First.Name, x => CopyOf(x.Second, x.First.DType));
        }
        finally
        {
            values.ForEach(value => value.Dispose());
        }
    }

    private static TensorData CopyOf(OrtValue value, DType dtype)
    {
        var tensor = new TensorData(dtype, [.. value.GetTensorTypeAndShape().Shape.Select(size => checked((int)size))]);
        value.GetTensorMutableRawData().CopyTo(tensor.Bytes);
        return tensor;
    }

    private ArgumentException Refusal(string reason, Exception? cause = null) => new($"{path}: {reason}", cause);
}
