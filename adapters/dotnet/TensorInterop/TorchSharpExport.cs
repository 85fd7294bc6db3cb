using System.Text.Json;
using System.Text.Json.Serialization;

namespace TensorInterop;

/// <summary>
/// Reads a <c>torchsharp</c> export in the order of its manifest, without TorchSharp. To train on one,
/// TorchSharp's own <c>Tensor.Load</c> is enough.
/// </summary>
public sealed class TorchSharpExport : IRecordSource
{
    private static readonly JsonSerializerOptions Json =
        new(JsonSerializerDefaults.Web) { Converters = { new JsonStringEnumConverter() } };

    private readonly string folder;
    private readonly ListedBatch[] batches;
    private readonly ArrowStream? side;

    /// <param name="side">
    /// The batches of <c>FOLDER.extras.arrow</c>, if there is such a file. Without them its columns are left out.
    /// </param>
    public TorchSharpExport(string folder, ArrowStream? side = null)
    {
        var directory = new DirectoryInfo(Path.TrimEndingDirectorySeparator(Path.GetFullPath(folder)));
        this.folder = (directory.ResolveLinkTarget(returnFinalTarget: true) ?? directory).FullName;
        this.side = side;
        var path = this.folder + ".manifest.json";
        var manifest = JsonSerializer.Deserialize<Manifest>(File.ReadAllBytes(path), Json);
        if (manifest is not { Format: "torchsharp", Version: 1, Columns: not null, Batches: not null })
        {
            throw new InvalidDataException(
                $"{path}: expected torchsharp version 1, found '{manifest?.Format}' version {manifest?.Version}");
        }
        batches = manifest.Batches;
        Columns = [.. manifest.Columns.Where(entry => !entry.Side || side != null).Select(entry => entry.Column)];
        Column.RequireCanonical(Columns);
        var sideColumns = manifest.Columns.Where(entry => entry.Side).Select(entry => entry.Column);
        if (side?.Columns.SequenceEqual(sideColumns) == false)
        {
            throw SideMismatch();
        }
    }

    public IReadOnlyList<Column> Columns { get; }

    public IEnumerable<RecordBatch> ReadBatches()
    {
        long first = 0;
        foreach (var (count, names) in batches)
        {
            if (side != null && !(side.Advance() && side.Rows == count))
            {
                throw SideMismatch();
            }
            // A file is named BATCH.TENSOR.dat.
            var files = names.ToDictionary(
                name => name.Split('.')[^2], name => Path.Join(folder, Path.GetFileName(name)));
            yield return ReadBatch(files, first, count);
            first += count;
        }
    }

    private RecordBatch ReadBatch(Dictionary<string, string> files, long first, int count)
    {
        float[] Floats(string name, IEnumerable<int> shape) =>
            TensorFile.Read(files[name], [count, .. shape], DType.UInt8, DType.Float32).ToFloats();

        ExtraColumn Extra(Column column) => side?.Columns.Contains(column) == true
            ? side[column].Extra(0, count)
            : ReadExtra(files, column, first, count);

        return new RecordBatch(
            Floats("planes", Columns[0].Shape),
            Floats("policy", Columns[1].Shape),
            Floats("outcome", [1]),
            Floats("outcome_mask", [1]),
            [.. Columns.Skip(Column.Core).Select(Extra)]);
    }

    private static ExtraColumn ReadExtra(Dictionary<string, string> files, Column column, long first, int count)
    {
        var data = TensorFile.Read(files[column.Name], [count, .. column.Shape], column.DType).Data;
        var mask = column.Shape.Count == 0 && files.TryGetValue($"{column.Name}_mask", out var maskFile)
            ? TensorFile.Read(maskFile, [count], DType.Float32).ToFloats()
            : null;
        var rows = new byte[]?[count];
        for (var row = 0; row < count; row++)
        {
            ReadOnlySpan<byte> value = data.AsSpan(data.Length / count * row, data.Length / count);
            if (Cells.IsKnown(mask?[row] ?? 1, !value.ContainsAnyExcept((byte)0), column, first + row))
            {
                rows[row] = column.DType == DType.Bool
                    ? Cells.Narrow(Cells.Widen(value, DType.Bool), column, first + row).ToArray()
                    : value.ToArray();
            }
        }
        return new ExtraColumn(column, rows);
    }

    private InvalidDataException SideMismatch() => new($"{folder}.extras.arrow: it does not match the manifest");

    private sealed record Manifest(string? Format, int Version, ListedColumn[]? Columns, ListedBatch[]? Batches);

    private sealed record ListedBatch(int Records, string[] Files);

    private sealed record ListedColumn(string Name, DType DType, int[] Shape, bool Side)
    {
        public Column Column => new(Name, DType, Shape);
    }
}
