using System.Text.RegularExpressions;

namespace TensorInterop;

/// <summary>
/// Writes a <c>torchsharp</c> export with its manifest and checksums, as in <c>schemas/exports.md</c>.
/// </summary>
public sealed class TorchSharpExportWriter : RecordWriter
{
    private readonly Staging staging;
    private readonly BinaryWriter trace;
    private readonly Digester digester;
    private readonly Column[] sideColumns;
    private readonly SideColumnWriter? side;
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
        sideColumns = [.. Columns.Where(column => !FitsInBatch(column))];
        staging = new Staging(folder, overwrite, Manifest.Trace, Manifest.Side, Manifest.Suffix);
        try
        {
            trace = new BinaryWriter(File.Create(staging.Target + Manifest.Trace));
            digester = new Digester(Columns, trace.Write);
            side = sideColumns.Length > 0 ? new SideColumnWriter(staging.Target + Manifest.Side, sideColumns) : null;
        }
        catch
        {
            Release();
            throw;
        }
    }

    private protected override void Store(ExtraColumn[] batch)
    {
        var count = batch[0].Rows.Count;
        var names = new List<string>();
        foreach (var (name, tensor) in batch.Where(x => !sideColumns.Contains(x.Column)).SelectMany(Tensors))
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
        var columns = Columns.Select(x =>
            new ListedColumn(x.Name, x.DType, [.. x.Shape], sideColumns.Contains(x), digests[x.Name]));
        new Manifest("records", 1, "torchsharp", Encoding, Count, [.. columns], [.. batches]).Write(staging.Target);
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

    /// <summary>A column's name becomes that of a file, so only plain ones stay in the batch.</summary>
    private bool FitsInBatch(Column column) =>
        TorchSharpFile.Supports(column.DType)
        && Regex.IsMatch(column.Name, @"^[a-z0-9_]{1,64}\z")
        && !Columns.Any(other => other.IsScalar && column.Name == $"{other.Name}_mask");
}
