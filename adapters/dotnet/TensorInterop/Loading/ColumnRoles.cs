namespace TensorInterop;

/// <summary>How an extra column turns.</summary>
/// <param name="Inner">The values that follow each point or move, and go with it.</param>
internal readonly record struct Turning(string Role, int Inner = 1);

/// <summary>The roles of extra columns under symmetries: <c>schemas/order.md</c>.</summary>
internal static class ColumnRoles
{
    private const string Choices = "board, policy, move, point or fixed";

    /// <summary>Why stated roles do not suit a dataset's columns, or null if they do.</summary>
    public static string? Fault(IReadOnlyDictionary<string, string>? roles, IReadOnlyList<Column> columns) => roles?
        .Select(x => Fault(x.Key, x.Value, columns.FirstOrDefault(column => column.Name == x.Key), new Board(columns)))
        .FirstOrDefault(fault => fault != null);

    public static Turning Of(Column column, Board board, RecordEncoding encoding, string? given)
    {
        if ((given ?? encoding.Columns?.GetValueOrDefault(column.Name)) is { } stated)
        {
            return Fit(stated, column, board)
                ?? throw new ArgumentException($"{Fault(column.Name, stated, column, board)}; set ColumnRoles");
        }
        return Fit(BuiltIn(encoding.Name, column.Name), column, board)
            ?? Fit(Implied(column, board, encoding), column, board)
            ?? throw new ArgumentException(
                $"the column {column} could be a board or a move, and nothing says how it turns; give it a role "
                + $"({Choices}) in the encoding's Columns or the loader's ColumnRoles, or set Symmetries = []");
    }

    private static string? Fault(string name, string role, Column? column, Board board) => role switch
    {
        not ("board" or "policy" or "move" or "point" or "fixed") =>
            $"the role of {name} is '{role}'; expected {Choices}",
        _ when name is "planes" or "policy" or "outcome" => $"only extra columns have roles, found one for {name}",
        _ when column != null && Fit(role, column, board) == null =>
            $"the role {role} does not suit {column} for {board.Height} x {board.Width} points, {board.Moves} moves",
        _ => null,
    };

    private static Turning? Fit(string? role, Column column, Board board)
    {
        var (height, width, points, moves) = (board.Height, board.Width, board.Points, board.Moves);
        bool Holds(int count) => column.DType.IsInteger()
            && count <= Math.Pow(2, 8 * column.DType.Width() - (column.DType < DType.UInt8 ? 1 : 0));
        int? inner = (role, column.Shape) switch
        {
            ("board", [.., var h, var w]) when (h, w) == (height, width) => 1,
            ("board", [.., var last]) when last == points => 1,
            ("board", [var h, var w, ..]) when (h, w) == (height, width) => column.Size / points,
            ("board", [var first, ..]) when first == points => column.Size / points,
            ("policy", [.., var last]) when last == moves => 1,
            ("policy", [var first, ..]) when first == moves => column.Size / moves,
            ("move", _) when Holds(moves) => 1,
            ("point", _) when Holds(points) => 1,
            ("fixed", _) => 1,
            _ => null,
        };
        return inner == null ? null : new Turning(role!, inner.Value);
    }

    private static string? BuiltIn(string encoding, string column) => (encoding, column) switch
    {
        ("minigo-agz" or "minigo-mlperf07", "c") => "move",
        ("minigo-agz" or "minigo-mlperf07", "q" or "n") => "fixed",
        ("katago", "ownership" or "seki" or "future_stones" or "scoring") => "board",
        ("katago", "policy_counts" or "reply_policy" or "reply_counts" or "q_values") => "policy",
        ("katago", "global_input" or "global_targets" or "win_loss_noresult") => "fixed",
        ("katago", "score_distribution" or "metadata_input") => "fixed",
        _ => null,
    };

    private static string? Implied(Column column, Board board, RecordEncoding encoding)
    {
        var isLikeGo = board.IsLikeGo && encoding.Symmetries is not ("mirror" or "half-turn" or "tables" or "none");
        return (column.Name, column.Shape) switch
        {
            ("legal" or "withheld_policy", [var size]) when size == board.Moves => "policy",
            ("game" or "ply" or "weight" or "row_weight" or "policy_weight" or "value_weight", []) => "fixed",
            (_, [.., var last]) when isLikeGo && last == board.Moves => "policy",
            (_, [.., var h, var w]) when isLikeGo && (h, w) == (board.Height, board.Width) => "board",
            _ when column.DType.IsInteger() => null,
            (_, [_, ..]) when column.Size % board.Points == 0 || column.Shape.Contains(board.Moves) => null,
            _ => "fixed",
        };
    }
}
