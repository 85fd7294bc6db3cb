using System.Text.RegularExpressions;

namespace TensorInterop;

/// <summary>Canonical sequences in an Arrow file, padded as <c>schemas/sequences.md</c> says.</summary>
public sealed class ArrowSequences
{
    private readonly string path;
    private readonly IArrowFile file;
    private readonly ArrowField schema;
    private readonly Dictionary<string, SequenceColumn> columns;
    private readonly (string Name, string Mask)[] streams;
    private readonly string? alignment;
    private readonly int[] counts;

    /// <param name="open">Opens the file with an Arrow library.</param>
    public ArrowSequences(string path, Func<string, IArrowFile> open)
    {
        this.path = path;
        file = Files.NameInErrors(path, () => open(path));
        schema = Files.NameInErrors(path, () => ArrowField.Import(file.ExportSchema));
        alignment = schema.Metadata.GetValueOrDefault("interop.alignment");
        (columns, streams) = Files.NameInErrors(path, Describe);
        counts = Files.NameInErrors(path, () => ArrowBatch.Counts(file));
    }

    /// <summary>The number of sequences.</summary>
    public long Count => counts.Sum(count => (long)count);

    /// <summary>Whether stored checksums are compared. They are by default.</summary>
    public bool Checksums { get; set; } = true;

    /// <summary>The sequences in order, with each batch padded on its own.</summary>
    public IEnumerable<SequenceBatch> ReadBatches(int batchSize)
    {
        ArgumentOutOfRangeException.ThrowIfNegativeOrZero(batchSize);
        return Rows().Chunk(batchSize).Select(rows => Files.NameInErrors(path, () => Pad(rows)));
    }

    private (Dictionary<string, SequenceColumn>, (string, string)[]) Describe()
    {
        schema.RequireKind("sequences");
        if (alignment is not ("ALIGN_START" or "ALIGN_END" or "EQUAL_LENGTH"))
        {
            throw new InvalidDataException($"expected ALIGN_START, ALIGN_END or EQUAL_LENGTH, found '{alignment}'");
        }
        var fields =
            schema.Children.Where(x => Regex.IsMatch(x.Name, @"^(features|labels)(_masks)?_[0-9]+\z")).ToList();
        var found = fields.DistinctBy(field => field.Name).ToDictionary(field => field.Name, SequenceColumn.Of);
        (string Name, string Mask)[] named =
        [
            .. SequenceBatch.Streams("features", found.ContainsKey),
            .. SequenceBatch.Streams("labels", found.ContainsKey),
        ];
        var masked = named.Where(x => found.GetValueOrDefault(x.Mask)?.IsTimed == found[x.Name].IsTimed);
        return found.ContainsKey("features_0") && named.Length + masked.Count() == fields.Count
            ? (found, named)
            : throw new InvalidDataException(
                "expected streams numbered from features_0 without gaps, and masks timed as their streams are; "
                + $"found {string.Join(", ", fields.Select(field => field.Name))}");
    }

    private IEnumerable<Row> Rows()
    {
        for (var (index, first) = (0, 0L); index < counts.Length; first += counts[index++])
        {
            foreach (var row in counts[index] == 0 ? [] : Files.NameInErrors(path, () => Read(index, first)))
            {
                yield return row;
            }
        }
    }

    private Row[] Read(int index, long first)
    {
        using var batch = ArrowBatch.Of(file, schema, index, counts[index]);
        var values = columns.ToDictionary(x => x.Key, x => x.Value.Read(batch));
        uint Checksum(int row) => values.Values.Aggregate(0u, (sum, rows) => sum + Hashes.Crc32C(rows[row]));
        Row Take(int row) => new(first + row, values.ToDictionary(x => x.Key, x => x.Value[row]));
        return Checksums && batch.FirstChanged(Checksum) is >= 0 and var changed
            ? throw ArrowBatch.Changed("sequence", first + changed)
            : [.. Enumerable.Range(0, batch.Rows).Select(Take)];
    }

    private SequenceBatch Pad(Row[] rows)
    {
        long bytes = 0;
        TensorData Zeros(DType dtype, long[] shape)
        {
            bytes += TensorData.DeclaredSize(dtype, shape);
            Limits.Require(bytes, Limits.BatchBytes, "bytes in a padded batch");
            return new TensorData(dtype, Array.ConvertAll(shape, n => (int)n));
        }
        int Steps(Row row, string name) => columns[name].Steps(row.Values[name]);
        TensorData Padded(string name, int[] starts, int time) =>
            columns[name].Pad(Array.ConvertAll(rows, row => row.Values[name]), starts, time, Zeros);

        var timed = streams.Select(stream => stream.Name).Where(name => columns[name].IsTimed).ToList();
        var longest = Array.ConvertAll(rows, row => timed.Select(name => Steps(row, name)).Append(0).Max());
        var tensors = new Dictionary<string, TensorData>();
        foreach (var (name, mask) in streams)
        {
            var (lengths, starts, time) = (Array.ConvertAll(rows, row => Steps(row, name)), new int[rows.Length], 1);
            if (columns[name].IsTimed)
            {
                time = columns[name].Time ?? (alignment == "EQUAL_LENGTH" ? lengths : longest).Max();
                starts = alignment == "ALIGN_END" ? [.. longest.Zip(lengths, (end, length) => end - length)] : starts;
            }
            foreach (var (row, start, length) in rows.Zip(starts, lengths))
            {
                if (start + length > time || (alignment == "EQUAL_LENGTH" && length != time))
                {
                    throw row.Fault(
                        $"under {alignment}, {name} has {time} steps, but this one ends at {start + length}");
                }
                if (columns.ContainsKey(mask) && Steps(row, mask) != length)
                {
                    throw row.Fault($"expected {length} steps in {mask}, found {Steps(row, mask)}");
                }
            }
            tensors[name] = Padded(name, starts, time);
            if (columns.ContainsKey(mask))
            {
                tensors[mask] = Padded(mask, starts, time);
            }
            else if (lengths.Any(length => length < time))
            {
                tensors[mask] = StepMask(Zeros(DType.Float32, [rows.Length, time]), starts, lengths);
            }
        }
        return new SequenceBatch(tensors);
    }

    private static TensorData StepMask(TensorData mask, int[] starts, int[] lengths)
    {
        for (var row = 0; row < starts.Length; row++)
        {
            mask.Values<float>().Slice(row * mask.Shape[1] + starts[row], lengths[row]).Fill(1);
        }
        return mask;
    }

    private sealed record Row(long Index, Dictionary<string, byte[]> Values)
    {
        public InvalidDataException Fault(string cause) => new($"sequence {Index} (counting from 0): {cause}");
    }
}
