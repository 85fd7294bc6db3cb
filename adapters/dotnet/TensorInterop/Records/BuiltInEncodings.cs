namespace TensorInterop;

/// <summary>The encodings that a name alone stands for, as in <c>schemas/records.md</c>.</summary>
internal static class BuiltInEncodings
{
    private static readonly string[] Sides = ["mover", "opponent"];

    public static IReadOnlyDictionary<string, RecordEncoding> ByName { get; } = new RecordEncoding[]
    {
        new("leela", Leela(), "bottom", "mover", "dihedral"),
        new("minigo-agz", Minigo(8), "top", "black", "dihedral"),
        new(
            "minigo-mlperf07",
            [.. Minigo(4), "liberties_1", "liberties_2", "liberties_3_or_more", "would_capture"],
            "top",
            "black",
            "dihedral"),
        new("katago", KataGo(), "top", "mover", "dihedral"),
        new("lc0", Lc0(), "mover", "mover", "none"),
        RecordEncoding.Raw,
    }.ToDictionary(encoding => encoding.Name);

    private static IReadOnlyList<string> Leela() =>
        [.. Sides.SelectMany(side => Numbered($"{side}_stones", 8)), "black_to_move", "white_to_move"];

    private static IReadOnlyList<string> Minigo(int depth) =>
        [.. History(["mover_stones", "opponent_stones"], depth), "black_to_move"];

    private static IReadOnlyList<string> KataGo() =>
    [
        "on_board", "mover_stones", "opponent_stones", "liberties_1", "liberties_2", "liberties_3",
        "ko_ban", "encore_ko_0", "encore_ko_1",
        .. Enumerable.Range(1, 5).Select(age => $"move_{age}_ago"),
        .. Numbered("ladder", 4),
        "mover_area", "opponent_area", "mover_encore_stones", "opponent_encore_stones",
    ];

    private static IReadOnlyList<string> Lc0()
    {
        string[] pieces = ["pawns", "knights", "bishops", "rooks", "queens", "king"];
        return
        [
            .. History([.. Sides.SelectMany(side => pieces.Select(piece => $"{side}_{piece}")), "repetition"], 8),
            .. Numbered("castling", 4),
            "side_or_en_passant", "fifty_move_count", "armageddon_side", "ones",
        ];
    }

    private static IEnumerable<string> Numbered(string name, int count) => History([name], count);

    /// <summary>All the names for the present, then all for one move ago, and so on.</summary>
    private static IEnumerable<string> History(string[] names, int depth) =>
        Enumerable.Range(0, depth).SelectMany(age => names.Select(name => $"{name}_{age}"));
}
