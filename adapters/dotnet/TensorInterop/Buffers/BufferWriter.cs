using System.Security.Cryptography;

namespace TensorInterop;

/// <summary>
/// Appends games to a replay buffer, beside any other writers and readers. A write that has returned survives an
/// exception and a kill, and one that is refused costs only itself. Threads may share a writer.
/// </summary>
/// <example>
/// <code>
/// using var writer = new BufferWriter("replay", Column.ForRecords(DType.Bool, [2, 6, 7], moves: 7));
/// writer.Write(planes: new float[3 * 84], policy: new float[3 * 7], outcomes: [1, -1, 1]);
/// </code>
/// </example>
public sealed class BufferWriter : IDisposable
{
    private static readonly Column Game = new("game", DType.Int64, []);

    private readonly long id = BitConverter.ToInt64(RandomNumberGenerator.GetBytes(sizeof(long))) & long.MaxValue;
    private readonly object turn = new();
    private readonly string folder;
    private readonly Column[] stored;
    private readonly byte[] schemaMessage;
    private BufferLog? log;
    private long logs, writes, time;
    private bool closed;

    /// <param name="columns">
    /// Those of <see cref="Column.ForRecords"/>, and then any others. Without a <c>game</c>, each write is one.
    /// </param>
    public BufferWriter(string folder, IReadOnlyList<Column> columns, RecordEncoding? encoding = null)
    {
        (this.folder, Columns) = (Files.Resolve(folder), [.. columns]);
        if (Column.Fault(Columns) is { } fault)
        {
            throw new ArgumentException(fault, nameof(columns));
        }
        Encoding = (encoding ?? RecordEncoding.Raw).AsWritten(Columns);
        Column[] given = [.. Columns.Select(column => IsGameNumber(column) ? Game : column)];
        var own = new BufferHeader(given.Any(x => x.Name == Game.Name) ? given : [.. given, Game], Encoding);
        var header = own.Join(this.folder);
        stored = header.WithPlanes(given[0].DType);
        var names = stored.ToHashSet();
        if (header.Encoding != Encoding || !(names.SetEquals(own.Columns) || names.SetEquals(given)))
        {
            throw new ArgumentException($"{folder}: it holds {header}, not {own}; write to another folder");
        }
        schemaMessage =
            IpcEncoding.SchemaMessage(IpcEncoding.Schema([.. stored, Column.Checksums], Encoding.Metadata()));
    }

    public IReadOnlyList<Column> Columns { get; }

    public RecordEncoding Encoding { get; }

    /// <summary>The number of records that this writer has written.</summary>
    public long Count { get; private set; }

    /// <summary>Adds the n records of a game, given as flat, row-major values.</summary>
    /// <param name="outcomes">One for each record, and NaN if it is unknown.</param>
    /// <param name="extras">
    /// For each further column, an array of exactly its type with all the records' numbers, or one with an item for
    /// each record, such as a <c>string[]</c>, a <c>float[][]</c> or an <c>int?[]</c>.
    /// </param>
    /// <exception cref="InexactValueException">The planes do not fit their type.</exception>
    public void Write(
        ReadOnlySpan<float> planes, ReadOnlySpan<float> policy, ReadOnlySpan<float> outcomes, params Array[] extras)
    {
        Require(Columns.Count - Column.Core, extras.Length, "extra columns");
        var count = outcomes.Length;
        Write(planes, policy, outcomes, [.. Columns.Skip(Column.Core).Zip(extras, (x, y) => Encode(x, y, count))]);
    }

    /// <summary>Adds records with these columns, such as a dataset's, as one write.</summary>
    public void Write(RecordBatch batch)
    {
        if (!batch.Extras.Select(x => x.Column).SequenceEqual(Columns.Skip(Column.Core)))
        {
            throw new ArgumentException(
                $"expected the extra columns [{string.Join(", ", Columns.Skip(Column.Core))}], "
                + $"found [{string.Join(", ", batch.Extras.Select(x => x.Column))}]");
        }
        float[] outcomes = [.. batch.Outcome.Zip(batch.OutcomeMask, (value, mask) => mask == 0 ? float.NaN : value)];
        Write(batch.Planes, batch.Policy, outcomes, batch.Extras);
    }

    /// <summary>Has the system store what was written, so that it survives a power cut too.</summary>
    public void Dispose()
    {
        lock (turn)
        {
            using var last = log;
            (closed, log) = (true, null);
            last?.Sync();
        }
    }

    private static bool IsGameNumber(Column column) =>
        column.Name == Game.Name && column.IsScalar && column.DType.IsInteger();

    private static void Require(long expected, long found, string what)
    {
        if (expected != found)
        {
            throw new ArgumentException($"expected {expected} {what}, found {found}; nothing of this write was stored");
        }
    }

    private static ExtraColumn Encode(Column column, Array values, int count)
    {
        if (!DTypes.Elements.ContainsValue(values.GetType().GetElementType()!))
        {
            return new(column, [.. values.Cast<object?>().Select((value, row) => Cells.Encode(column, value, row))]);
        }
        var all = TensorData.Of(values);
        if (all.DType != column.DType || all.Length != (long)count * column.Size
            || (all.Shape.Count > 1 && !all.Shape.SequenceEqual([count, .. column.Shape])))
        {
            throw new ArgumentException($"expected {count} records of {column}, found {all}");
        }
        var width = column.Size * column.DType.Width();
        return new(column, [.. Enumerable.Range(0, count).Select(row => Cells.Encode(
            column, new TensorData(column.DType, column.Shape, all.Bytes.Slice(row * width, width).ToArray()), row))]);
    }

    private static ExtraColumn Narrow(Column column, ReadOnlySpan<float> values, int count)
    {
        var (rows, size, scratch) = (new byte[count][], column.Size, Cells.Scratch([column]));
        Require((long)count * size, values.Length, $"values of {column.Name}");
        for (var row = 0; row < count; row++)
        {
            rows[row] = Cells.Narrow(values.Slice(row * size, size), column, row, scratch).ToArray();
        }
        return new(column, rows);
    }

    private void Write(
        ReadOnlySpan<float> planes,
        ReadOnlySpan<float> policy,
        ReadOnlySpan<float> outcomes,
        IReadOnlyList<ExtraColumn> extras)
    {
        var count = outcomes.Length;
        foreach (var (column, rows) in extras)
        {
            Require(count, rows.Count, $"records of {column.Name}");
            foreach (var row in rows.Where(row => !column.DType.IsText() && (row != null || !column.IsScalar)))
            {
                Require(column.Bytes, row?.Length ?? 0, $"bytes of {column.Name}");
            }
        }
        ExtraColumn[] given =
        [
            Narrow(Columns[0], planes, count),
            Narrow(Columns[1], policy, count),
            new(Columns[2], [.. outcomes.ToArray().Select(x => float.IsNaN(x) ? null : BitConverter.GetBytes(x))]),
            .. extras,
        ];
        lock (turn)
        {
            ObjectDisposedException.ThrowIf(closed, this);
            if (count > 0)
            {
                var named = given.ToDictionary(x => x.Column.Name);
                var batch = Array.ConvertAll(
                    stored, x => x == Game ? Games(named.GetValueOrDefault(x.Name), count) : named[x.Name]);
                Append(IpcEncoding.BatchMessage([.. batch, Cells.Checksums(batch)]).Bytes, count);
            }
        }
    }

    /// <summary>Small numbers are moved by the writer's own, so that every writer can count from 0.</summary>
    private ExtraColumn Games(ExtraColumn? given, int count)
    {
        byte[] Own(long game) =>
            BitConverter.GetBytes(game is >= 0 and <= uint.MaxValue ? (id + game) & long.MaxValue : game);
        return new(Game, given == null
            ? [.. Enumerable.Repeat(Own(writes), count)]
            : [.. given.Rows.Select(row => row == null ? null : Own(Cells.Integer(row, given.Column.DType)))]);
    }

    private void Append(byte[] message, int count)
    {
        time = Math.Max((DateTime.UtcNow - DateTime.UnixEpoch).Ticks / TimeSpan.TicksPerMicrosecond, time + 1);
        writes++;
        var entry = new IndexEntry(time, id, 0, 0, 0, count, Array.IndexOf(BufferHeader.PlaneTypes, stored[0].DType));
        for (var isAcknowledged = false; !isAcknowledged;)
        {
            log ??= new(Path.Join(folder, $"log-{id:x16}-{logs++}"), schemaMessage);
            try
            {
                isAcknowledged = log.Append(message, entry);
                if (log.IsFull)
                {
                    log.Sync();
                }
            }
            finally
            {
                if (!isAcknowledged || log.IsFull)
                {
                    using var left = log;
                    log = null;
                }
            }
        }
        Count += count;
    }
}
