namespace TensorInterop;

/// <summary>The shapes of planes and policy, and the symmetries that they allow: <c>schemas/order.md</c>.</summary>
internal sealed class Board(IReadOnlyList<Column> columns)
{
    public static readonly string[] Kinds = ["dihedral", "mirror", "half-turn", "tables", "none"];

    public int Height { get; } = columns[0].Shape[1];

    public int Width { get; } = columns[0].Shape[2];

    public int Moves { get; } = columns[1].Size;

    public int Points => Height * Width;

    public bool IsLikeGo => Height == Width && Moves == Points + 1;

    private bool IsByPoint => Moves - Points is 0 or 1;

    /// <summary>The symmetries to draw from, ascending.</summary>
    public Symmetry[] Allowed(RecordEncoding encoding, IReadOnlyList<Symmetry>? wanted)
    {
        var stated = encoding.Symmetries;
        var kind = Kinds.Contains(stated) ? stated : "dihedral";
        Symmetry[] holding = kind switch
        {
            "dihedral" => Enum.GetValues<Symmetry>(),
            "mirror" => [Symmetry.Identity, Symmetry.FlipRot270],
            "half-turn" => [Symmetry.Identity, Symmetry.Rot180],
            "tables" => [.. Enumerable.Range(0, 1 + (encoding.Tables?.Count ?? 1)).Select(k => (Symmetry)k)],
            _ => [Symmetry.Identity],
        };
        wanted ??= stated == null ? [] : stated == kind ? holding : throw new ArgumentException(
            $"the {encoding.Name} encoding's symmetries is '{stated}'; expected one of {string.Join(", ", Kinds)}. "
            + "Set Symmetries to those that hold, or to []");
        if (wanted.All(symmetry => symmetry == Symmetry.Identity))
        {
            return [Symmetry.Identity];
        }
        var fault = wanted.All(holding.Contains)
            ? Fault(encoding, kind)
            : $"in the {encoding.Name} encoding, only the symmetries numbered "
                + $"{string.Join(", ", holding.Select(symmetry => (int)symmetry))} hold";
        return fault == null
            ? [.. wanted.Distinct().Order()]
            : throw new ArgumentException($"{fault}; set Symmetries = []");
    }

    /// <summary>Why symmetries of this kind do not suit the shapes, or null if they do.</summary>
    public string? Fault(RecordEncoding encoding, string? kind)
    {
        var need = kind switch
        {
            not "tables" when encoding.Tables != null => "no tables",
            "dihedral" when Height != Width || !IsByPoint => "planes [C,N,N] and a policy of N*N or N*N+1 moves",
            "mirror" or "half-turn" when !IsByPoint && Moves - Width is not (0 or 1) =>
                "a move for each point or for each column, and at most one more",
            "tables" when encoding.Tables is not { Count: <= byte.MaxValue } tables || !tables.All(Suits) =>
                "1 to 255 tables that are permutations of the points, the moves and the planes",
            _ => null,
        };
        return need == null
            ? null
            : $"the {encoding.Name} encoding's symmetries are {kind ?? "not stated"}, which needs {need}, "
                + $"found {columns[0]}, {columns[1]}";
    }

    public SymmetryTable Table(Symmetry symmetry)
    {
        var sources = Enumerable.Range(0, Points).Select(at => Source(symmetry, at / Width, at % Width));
        int[] points = [.. sources.Select(source => source.Row * Width + source.Column)];
        int[] moves = IsByPoint ? points : [.. points[..Width].Select(point => point % Width)];
        return new(points, [.. moves, .. Enumerable.Range(moves.Length, Moves - moves.Length)]);
    }

    /// <summary>The row and column that a point of the turned board comes from.</summary>
    public (int Row, int Column) Source(Symmetry symmetry, int r, int c)
    {
        var (h, w) = (Height - 1, Width - 1);
        return symmetry switch
        {
            Symmetry.Identity => (r, c),
            Symmetry.Rot90 => (c, w - r),
            Symmetry.Rot180 => (h - r, w - c),
            Symmetry.Rot270 => (h - c, r),
            Symmetry.Flip => (c, r),
            Symmetry.FlipRot90 => (h - r, c),
            Symmetry.FlipRot180 => (h - c, w - r),
            _ => (r, w - c),
        };
    }

    private static bool Permutes(IReadOnlyList<int>? sources, int count) =>
        sources?.Count == count && sources.Order().SequenceEqual(Enumerable.Range(0, count));

    private bool Suits(SymmetryTable? table) => table != null
        && Permutes(table.Points, Points) && Permutes(table.Moves, Moves)
        && (table.Planes == null || Permutes(table.Planes, columns[0].Shape[0]));
}
