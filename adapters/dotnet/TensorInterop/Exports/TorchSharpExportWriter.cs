using System.Text.RegularExpressions;

namespace TensorInterop;

/// <summary>
/// Writes a <c>torchsharp</c> export with its manifest and checksums, as in <c>schemas/exports.md</c>. Its policy
/// and outcome are the training values, and what those replace goes into further columns.
/// </summary>
public sealed class TorchSharpExportWriter : RecordWriter
{
    private static readonly string[] ReservedNames =
        [TrainingRules.PolicyMask, TrainingRules.WithheldPolicy, TrainingRules.WithheldOutcome];

    private readonly TrainingRules rules;
    private readonly Staging staging;
    private readonly BinaryWriter trace;
    private readonly Digester digester;
    private readonly Column[] sideColumns;
    private readonly IpcFileWriter? side;
    private readonly List<ListedBatch> batches = [];

    /// <param name="columns">Those of <see cref="Column.ForRecords"/>, and then any others.</param>
    /// <param name="overwrite">Whether to replace an export that is there. Other files are never deleted.</param>
    public TorchSharpExportWriter(
        string folder,
        IReadOnlyList<Column> columns,
        RecordEncoding? encoding = null,
        int batchSize = 256,
        bool overwrite = false)
        : base(columns, encoding, batchSize)
    {
        rules = new TrainingRules(Columns, Encoding);
        StoredColumns = rules.ExportedColumns();
        if (Column.Fault(StoredColumns) is { } fault)
        {
            throw new ArgumentException(fault, nameof(columns));
        }
        sideColumns = [.. StoredColumns.Where(column => !FitsInBatch(column))];
        staging = new Staging(folder, overwrite, Manifest.Trace, Manifest.Side, Manifest.Suffix);
        try
        {
            trace = new BinaryWriter(File.Create(staging.Target + Manifest.Trace));
            digester = new Digester(StoredColumns, trace.Write);
            side = sideColumns.Length > 0 ? new IpcFileWriter(staging.Target + Manifest.Side, sideColumns) : null;
        }
        catch
        {
            Release();
            throw;
        }
    }

    private protected override IReadOnlyList<Column> StoredColumns { get; }

    private protected override string? ArrowPath => side == null ? null : staging.Destination + Manifest.Side;

    private protected override byte[]?[] ToStored(byte[]?[] record)
    {
        if (!rules.ChangesPolicy && rules.OutcomeWeights.Length == 0)
        {
            return record;
        }
        using var training = new TrainingBatch(
            rules, StoredColumns, new RowsInMemory(Columns, Array.ConvertAll(record, value => new[] { value })));
        byte[]?[] derived = [.. StoredColumns.Select((_, index) => index == 0 ? record[0] : training.Copy(index, 0))];
        bool IsChanged(int index) => !derived[index].AsSpan().SequenceEqual(record[index]);
        return rules.IsDerived && (IsChanged(1) || IsChanged(2))
            ? throw new ArgumentException(
                $"record {Count}: records with {TrainingRules.WithheldPolicy} or {TrainingRules.WithheldOutcome} must "
                + "hold training values, but this has an illegal move's mark or a target under a weight of 0; "
                + "leave those columns out, and the writer will make them")
            : derived;
    }

    private protected override void Store(ExtraColumn[] batch)
    {
        var count = batch[0].Rows.Count;
        var names = new List<string>();
        var tensors = batch.Where(x => !sideColumns.Contains(x.Column)).SelectMany(Tensors);
        foreach (var (name, tensor) in rules.PolicyWeights.Length > 0 ? tensors.Append(PolicyMask(batch)) : tensors)
        {
            names.Add($"batch-{batches.Count:D6}.{name}.dat");
            using var file = new BinaryWriter(File.Open(Path.Join(staging.Target, names[^1]), FileMode.CreateNew));
            TorchSharpFile.Write(file, tensor);
        }
        batches.Add(new ListedBatch(count, [.. names]));
        side?.Write([.. batch.Where(x => sideColumns.Contains(x.Column))]);
        for (var row = 0; row < count; row++)
        {
            for (var index = 0; index < batch.Length; index++)
            {
                digester.Add(index, batch[index].Rows[row] != null, batch[index].Rows[row]);
            }
        }
    }

    private protected override void Finish()
    {
        trace.Close();
        side?.Finish();
        var digests = digester.Finish();
        var columns = StoredColumns.Select(x =>
            new ListedColumn(x.Name, x.DType, [.. x.Shape], sideColumns.Contains(x), digests[x.Name]));
        new Manifest("records", Encoding.Version, "torchsharp", Encoding, Count, [.. columns], [.. batches])
            .Write(staging.Target);
        staging.Commit();
    }

    private protected override void Release()
    {
        // On a full disk, closing a file fails too, and the rest must still go.
        using (staging)
        using (digester)
        using (side)
        {
            trace?.Dispose();
        }
    }

    private static IEnumerable<(string, TensorData)> Tensors(ExtraColumn batch)
    {
        var (name, values) = (batch.Column.Name, batch.ToTensor());
        int[] shape = name == "outcome" ? [batch.Rows.Count, 1] : [.. values.Shape];
        var dtype = name == "planes" && values.DType == DType.Bool ? DType.UInt8 : values.DType;
        yield return (name, values.View(dtype, shape));
        if (name == "outcome" || batch.Rows.Contains(null))
        {
            float[] known = [.. batch.Rows.Select(row => row == null ? 0 : 1)];
            yield return ($"{name}_mask", TensorData.Of(known, shape));
        }
    }

    private (string, TensorData) PolicyMask(ExtraColumn[] batch)
    {
        bool HasZero(int row) =>
            rules.PolicyWeights.Any(at => TrainingRules.IsZero(batch[at].Column.DType, batch[at].Rows[row]));
        float[] mask = [.. Enumerable.Range(0, batch[0].Rows.Count).Select(row => HasZero(row) ? 0 : 1)];
        return (TrainingRules.PolicyMask, TensorData.Of(mask, [mask.Length, 1]));
    }

    /// <summary>A column's name becomes that of a file, so only plain ones stay in the batch.</summary>
    private bool FitsInBatch(Column column) =>
        TorchSharpFile.Supports(column.DType)
        && Regex.IsMatch(column.Name, @"^[a-z0-9_]{1,64}\z")
        && !ReservedNames.Contains(column.Name)
        && !StoredColumns.Any(other => other.IsScalar && column.Name == $"{other.Name}_mask");
}
