using System.Runtime.InteropServices;

namespace TensorInterop;

/// <summary>Writes that a replay buffer had at one time, in order, with their segments held.</summary>
internal sealed record BufferContents(string Folder, BufferHeader Header, Column[] Columns, List<BufferWrite> Writes)
{
    /// <param name="choose">Gives those of all the writes that are needed.</param>
    public static BufferContents Read(string folder, Func<List<BufferWrite>, List<BufferWrite>> choose)
    {
        var header = BufferHeader.Read(folder);
        while (true)
        {
            var all = List(folder, header);
            var widest = all.Select(x => BufferHeader.PlaneTypes[x.Entry.Planes]).Append(header.Columns[0].DType).Max();
            var chosen = choose(all);
            try
            {
                chosen.Select(write => write.Segment).Distinct().ToList().ForEach(segment => segment.Hold());
                return new(folder, header, header.WithPlanes(widest), chosen);
            }
            catch (FileNotFoundException)
            {
                // A merge has moved its writes to a segment that the next listing has.
            }
        }
    }

    /// <summary>Writes that follow each other in one batch are one part.</summary>
    public List<IPart> Parts()
    {
        var (parts, first) = (new List<IPart>(), 0L);
        for (var at = 0; at < Writes.Count;)
        {
            var (write, rows) = (Writes[at], 0);
            for (; at < Writes.Count && (Writes[at].Segment, Writes[at].Entry.Position, Writes[at].Row)
                == (write.Segment, write.Entry.Position, write.Row + rows); at++)
            {
                rows += Writes[at].Rows;
            }
            var batch = new ArrowPart(
                write.Segment.Name, rows, first - write.Row, () => write.Segment.Read(write.Entry, write.Row + rows));
            parts.Add(new Part(batch, Columns, write.Row));
            first += rows;
        }
        return parts;
    }

    private static List<BufferWrite> List(string folder, BufferHeader header)
    {
        var (seen, writes) = (new HashSet<string>(), new List<BufferWrite>());
        for (var (listings, hasVanished) = (0, false); listings < 2 || hasVanished; listings++)
        {
            hasVanished = false;
            var names = Directory.GetFiles(folder).Where(path => !Path.GetFileName(path).StartsWith('.')).ToHashSet();
            foreach (var path in names.Where(x => Path.GetExtension(x) is ".arrow" or ".arrows" && !seen.Contains(x)))
            {
                if (HasIndex(path, names) && seen.Add(path))
                {
                    try
                    {
                        writes.AddRange(new Segment(path, header).ReadIndex());
                    }
                    catch (FileNotFoundException)
                    {
                        hasVanished = true;
                    }
                }
            }
        }
        return [.. writes.OrderBy(write => write.Entry.Id).DistinctBy(write => write.Entry.Id)];
    }

    private static bool HasIndex(string path, HashSet<string> listed)
    {
        var index = Path.ChangeExtension(path, ".index");
        if (listed.Contains(index) || File.Exists(index))
        {
            return true;
        }
        return ArrowShards.IsShard(path) && Path.GetFileName(path) != BufferHeader.Name && File.Exists(path)
            ? throw new InvalidDataException(
                $"{path}: it lies in a replay buffer but has no index; move it out, or run `interop buffer` there")
            : false;
    }

    private sealed class Part(ArrowPart batch, Column[] columns, int first) : IPart
    {
        public int Count => batch.Count;

        public StoredBatch Open(bool checksums) => new Slice(batch.Open(checksums), columns, first, Count);
    }

    /// <summary>Some rows of a batch, with the planes as wide as the buffer's.</summary>
    private sealed class Slice(StoredBatch batch, Column[] columns, int first, int count) : StoredBatch(columns, count)
    {
        public override void Dispose() => batch.Dispose();

        protected override IColumnReader Open(int column) =>
            new Reader(batch[column], first, batch.Columns[column].DType, Columns[column]);
    }

    private sealed class Reader(IColumnReader stored, int first, DType narrow, Column column) : IColumnReader
    {
        private readonly byte[]? wide = narrow == column.DType ? null : new byte[column.Bytes];

        public bool TryRead(int row, out ReadOnlySpan<byte> value)
        {
            var isKnown = stored.TryRead(first + row, out value);
            if (wide == null)
            {
                return isKnown;
            }
            if (column.DType == DType.UInt8)
            {
                Bits.Unpack(value, wide.AsSpan());
            }
            else
            {
                Cells.Widen(value, narrow, MemoryMarshal.Cast<byte, float>(wide.AsSpan()));
            }
            value = wide;
            return true;
        }
    }
}
