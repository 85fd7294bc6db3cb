using System.Runtime.InteropServices;

namespace TensorInterop;

/// <summary>Holds records with their training values, and turns them into batches.</summary>
internal sealed class RecordFeed : Feed<Batch>
{
    private readonly IReadOnlyList<Column> columns;
    private readonly Column[] extras;
    private readonly Turning[] turnings;
    private readonly Lazy<Transform[]> transforms;
    private readonly int moves;
    private Batch? batch;

    public RecordFeed(RecordDataset records, LoaderOptions options)
    {
        (columns, moves) = (records.Columns, records.Columns[1].Size);
        var (board, encoding) = (new Board(columns), records.Encoding);
        var rules = new TrainingRules(columns, encoding);
        string[] unasked = rules.MarksIllegalMoves ? [TrainingRules.Legal] : [];
        int[] places = [.. options.Columns.Union(unasked).Select(name => IndexOfExtra(rules, name))];
        extras = Array.ConvertAll(places, index => rules.Columns[index]);
        var allowed = board.Allowed(encoding, options.Symmetries);
        turnings = Array.ConvertAll(extras, column => allowed is [Symmetry.Identity]
            ? default
            : ColumnRoles.Of(column, board, encoding, options.ColumnRoles?.GetValueOrDefault(column.Name)));
        // Their tables are as large as the board, so they wait until a record has borne out the declared one.
        transforms = new(() => Array.ConvertAll(allowed, symmetry => new Transform(columns, encoding, symmetry)));
        Window = new(
            records,
            index => new TrainingBatch(rules, rules.Columns, records.Open(index)),
            RecordRow.Bytes(columns),
            (stored, row, _, place) => RecordRow.Fill((TrainingBatch)stored, row, moves, place),
            places);
    }

    public override Window Window { get; }

    public override void Start(int count, bool reuse) => batch = new(columns, extras, count, reuse ? batch : null);

    public override void Add(ReadOnlySpan<long> rows, Order order)
    {
        var (choices, next) = (transforms.Value, Window.Find(rows[0]));
        for (var i = 0; i < rows.Length; i++)
        {
            var row = new RecordRow(Window.Place(next), moves, Window.Loose(next));
            Window.Prefetch(next = Window.Find(rows[Math.Min(i + 1, rows.Length - 1)]));
            batch!.Add(rows[i], row, choices[order.Choose(rows[i], choices.Length)], turnings);
        }
    }

    public override Batch Finish() => batch!;

    private int IndexOfExtra(TrainingRules rules, string name)
    {
        var offered = rules.Columns.Where((x, index) => index < columns.Count || x.Name == TrainingRules.Legal);
        List<string> names = [.. offered.Skip(Column.Core).Select(column => column.Name)];
        return names.Contains(name)
            ? Column.Core + names.IndexOf(name)
            : throw new ArgumentException(
                $"unknown extra column '{name}'; the records have [{string.Join(", ", names)}]");
    }
}

/// <summary>A record's place in a window: the outcome, both masks and the policy as floats, then the planes.</summary>
internal readonly ref struct RecordRow
{
    private const int Scalars = 3;

    private readonly ReadOnlySpan<float> floats;

    public RecordRow(ReadOnlySpan<byte> place, int moves, ReadOnlySpan<byte[]?> extras)
    {
        floats = MemoryMarshal.Cast<byte, float>(place)[..(Scalars + moves)];
        Planes = place[(floats.Length * sizeof(float))..];
        Extras = extras;
    }

    public float Outcome => floats[0];

    public float OutcomeMask => floats[1];

    public float PolicyMask => floats[2];

    public ReadOnlySpan<float> Policy => floats[Scalars..];

    public ReadOnlySpan<byte> Planes { get; }

    public ReadOnlySpan<byte[]?> Extras { get; }

    public static int Bytes(IReadOnlyList<Column> columns) =>
        (Scalars * sizeof(float) + columns[1].Bytes + columns[0].Bytes + 3) & ~3;

    public static void Fill(TrainingBatch stored, int row, int moves, Span<byte> place)
    {
        stored[0].TryRead(row, out var planes);
        planes.CopyTo(place[((Scalars + moves) * sizeof(float))..]);
        stored[1].TryRead(row, out var policy);
        policy.CopyTo(place[(Scalars * sizeof(float))..]);
        var floats = MemoryMarshal.Cast<byte, float>(place);
        floats[2] = stored.HasPolicy(row) ? 1 : 0;
        (floats[0], floats[1]) =
            stored[2].TryRead(row, out var outcome) ? (BitConverter.ToSingle(outcome), 1f) : default;
    }
}
