using System.Text.RegularExpressions;

namespace TensorInterop;

/// <summary>Canonical sequences in an Arrow file, padded as <c>schemas/sequences.md</c> says.</summary>
public sealed class ArrowSequences : ExampleDataset
{
    private readonly string path;
    private readonly IArrowFile file;
    private readonly ArrowField schema;
    private readonly Dictionary<string, SequenceColumn> columns;
    private readonly (string Name, string Mask)[] streams;
    private readonly string? alignment;
    private readonly (int Index, int Count)[] batches;
    private readonly Dictionary<string, int> places;

    public ArrowSequences(string path) : this(path, IpcFile.Open)
    {
    }

    /// <param name="open">Opens the file with an Arrow library.</param>
    public ArrowSequences(string path, Func<string, IArrowFile> open)
    {
        this.path = path;
        file = Files.NameInErrors(path, () => open(path));
        schema = Files.NameInErrors(path, () => ArrowField.Import(file.ExportSchema));
        alignment = schema.Metadata.GetValueOrDefault("interop.alignment");
        (columns, streams) = Files.NameInErrors(path, Streams);
        places = columns.Keys.Select((name, at) => (name, at)).ToDictionary();
        var counts = Files.NameInErrors(path, () => ArrowBatch.Counts(file));
        batches = [.. counts.Select((count, index) => (index, count)).Where(batch => batch.count > 0)];
        Describe([.. columns.Values.Select(column => column.Item)], batches.Select(batch => batch.Count));
        Roles = new()
        {
            Inputs = [.. SequenceBatch.Streams("features", columns.ContainsKey).Select(x => x.Name)],
            Targets = [.. SequenceBatch.Streams("labels", columns.ContainsKey).Select(x => x.Name)],
            Masks = streams.Where(x => columns.ContainsKey(x.Mask) || columns[x.Name].IsTimed).ToDictionary(),
        };
    }

    internal override long DefaultWindow => 65_536;

    /// <summary>The sequences in order, with each batch padded on its own.</summary>
    public IEnumerable<SequenceBatch> ReadBatches(int batchSize)
    {
        ArgumentOutOfRangeException.ThrowIfNegativeOrZero(batchSize);
        return Rows().Chunk(batchSize).Select(rows => Pad(rows, masksOfOnes: false));
    }

    internal override StoredBatch Open(int batch) => Files.NameInErrors(path, () =>
    {
        using var arrow = ArrowBatch.Of(file, schema, batches[batch].Index, batches[batch].Count);
        byte[][][] values = [.. columns.Values.Select(column => column.Read(arrow))];
        uint Checksum(int row) => values.Aggregate(0u, (sum, rows) => sum + Hashes.Crc32C(rows[row]));
        return Checksums && arrow.FirstChanged(Checksum) is >= 0 and var changed
            ? throw ArrowBatch.Changed("sequence", Start(batch) + changed)
            : new RowsInMemory(Columns, values);
    });

    internal override Func<Feed<ExampleBatch>> Feeds(Roles wanted, LoaderOptions options) => options.Columns.Count == 0
        ? () => new SequenceFeed(this, wanted)
        : throw new ArgumentException("a batch of sequences has no extra columns; leave Columns out");

    /// <summary>A sequence's greatest length in any timed stream.</summary>
    internal int Length(ReadOnlySpan<byte[]?> values)
    {
        var longest = 0;
        foreach (var (name, _) in streams)
        {
            longest = Math.Max(longest, columns[name].IsTimed ? columns[name].Steps(values[places[name]]!) : 0);
        }
        return longest;
    }

    /// <param name="masksOfOnes">Whether a timed stream has a mask even if nothing is padded.</param>
    internal SequenceBatch Pad(Row[] rows, bool masksOfOnes) =>
        Files.NameInErrors(path, () => new SequenceBatch(PaddedTensors(rows, masksOfOnes)));

    private (Dictionary<string, SequenceColumn>, (string, string)[]) Streams()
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
        long index = 0;
        foreach (var batch in InOrder())
        {
            for (var row = 0; row < batch.Count; row++)
            {
                yield return new(index++, [.. Enumerable.Range(0, Columns.Count).Select(at => batch.Copy(at, row))]);
            }
        }
    }

    private Dictionary<string, TensorData> PaddedTensors(Row[] rows, bool masksOfOnes)
    {
        long bytes = 0;
        TensorData Zeros(DType dtype, long[] shape)
        {
            bytes += TensorData.DeclaredSize(dtype, shape);
            Limits.Require(bytes, Limits.BatchBytes, "bytes in a padded batch");
            return new TensorData(dtype, Array.ConvertAll(shape, n => (int)n));
        }
        int Steps(Row row, string name) => columns[name].Steps(row.Values[places[name]]!);
        TensorData Padded(string name, int[] starts, int time) =>
            columns[name].Pad(Array.ConvertAll(rows, row => row.Values[places[name]]!), starts, time, Zeros);

        var longest = Array.ConvertAll(rows, row => Length(row.Values));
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
            else if (columns[name].IsTimed && (masksOfOnes || lengths.Any(length => length < time)))
            {
                tensors[mask] = StepMask(Zeros(DType.Float32, [rows.Length, time]), starts, lengths);
            }
        }
        return tensors;
    }

    private static TensorData StepMask(TensorData mask, int[] starts, int[] lengths)
    {
        for (var row = 0; row < starts.Length; row++)
        {
            mask.Values<float>().Slice(row * mask.Shape[1] + starts[row], lengths[row]).Fill(1);
        }
        return mask;
    }

    /// <param name="Values">One for each of the columns.</param>
    internal sealed record Row(long Index, byte[]?[] Values)
    {
        public InvalidDataException Fault(string cause) => new($"sequence {Index} (counting from 0): {cause}");
    }
}
