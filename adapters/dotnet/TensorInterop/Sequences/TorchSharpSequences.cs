namespace TensorInterop;

/// <summary>The padded batches of a <c>torchsharp</c> export of sequences, read without TorchSharp.</summary>
public sealed class TorchSharpSequences
{
    private readonly string folder;
    private readonly ListedBatch[] batches;

    public TorchSharpSequences(string folder)
    {
        this.folder = Files.Resolve(folder);
        batches = Manifest.Read(this.folder, "sequences").Batches;
    }

    /// <summary>Whether each tensor is compared with the SHA-256 in the manifest. It is by default.</summary>
    public bool Checksums { get; set; } = true;

    /// <summary>The batches in order, as they were exported.</summary>
    public IEnumerable<SequenceBatch> ReadBatches() => batches.Select(batch => new SequenceBatch(
        batch.Paths(folder).ToDictionary(x => x.Key, x => Read(x.Value, batch.Sha256?.GetValueOrDefault(x.Key)))));

    private TensorData Read(string path, string? sha256)
    {
        var tensor = TorchSharpFile.ReadTensor(path);
        return !Checksums || Hashes.Sha256(tensor.Bytes) == sha256
            ? tensor
            : throw new InvalidDataException(
                $"{path}: its values do not match the manifest; restore it or export again");
    }
}
