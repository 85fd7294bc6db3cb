package tensorinterop;

import java.util.List;
import java.util.Optional;
import java.util.function.IntFunction;
import java.util.stream.IntStream;
import java.util.stream.Stream;

/** The table of encodings in {@code schemas/records.md}. */
final class BuiltInEncodings {
  static final List<Encoding> ALL =
      List.of(
          Encoding.LEELA,
          minigo("minigo-agz", 8),
          minigo(
              "minigo-mlperf07",
              4,
              "liberties_1",
              "liberties_2",
              "liberties_3_or_more",
              "would_capture"),
          katago(),
          lc0(),
          Encoding.RAW);

  private BuiltInEncodings() {}

  static Optional<Encoding> named(String name) {
    return ALL.stream().filter(encoding -> encoding.name().equals(name)).findAny();
  }

  /** The role that an encoding's name brings for a column, or null. */
  static ColumnRole role(String encoding, String column) {
    return switch (encoding) {
      case "minigo-agz", "minigo-mlperf07" ->
          switch (column) {
            case "c" -> ColumnRole.MOVE;
            case "q", "n" -> ColumnRole.FIXED;
            default -> null;
          };
      case "katago" ->
          switch (column) {
            case "ownership", "seki", "future_stones", "scoring" -> ColumnRole.BOARD;
            case "policy_counts", "reply_policy", "reply_counts", "q_values" -> ColumnRole.POLICY;
            case "global_input", "global_targets", "metadata_input" -> ColumnRole.FIXED;
            case "win_loss_noresult", "score_distribution" -> ColumnRole.FIXED;
            default -> null;
          };
      default -> null;
    };
  }

  private static Encoding minigo(String name, int depth, String... others) {
    List<String> planes =
        join(
            numbered(0, 2 * depth, i -> (i % 2 == 0 ? "mover" : "opponent") + "_stones_" + i / 2),
            List.of("black_to_move"),
            List.of(others));
    return new Encoding(name, planes, "top", "black", "dihedral", null);
  }

  private static Encoding katago() {
    List<String> planes =
        join(
            List.of("on_board", "mover_stones", "opponent_stones"),
            numbered(1, 4, count -> "liberties_" + count),
            List.of("ko_ban", "encore_ko_0", "encore_ko_1"),
            numbered(1, 6, age -> "move_" + age + "_ago"),
            numbered(0, 4, index -> "ladder_" + index),
            List.of("mover_area", "opponent_area"),
            List.of("mover_encore_stones", "opponent_encore_stones"));
    return new Encoding("katago", planes, "top", "mover", "dihedral", null);
  }

  private static Encoding lc0() {
    var pieces = List.of("pawns", "knights", "bishops", "rooks", "queens", "king");
    List<String> position =
        join(
            pieces.stream().map("mover_"::concat).toList(),
            pieces.stream().map("opponent_"::concat).toList(),
            List.of("repetition"));
    int each = position.size();
    List<String> planes =
        join(
            numbered(0, 8 * each, i -> position.get(i % each) + "_" + i / each),
            numbered(0, 4, index -> "castling_" + index),
            List.of("side_or_en_passant", "fifty_move_count", "armageddon_side", "ones"));
    return new Encoding("lc0", planes, "mover", "mover", "none", null);
  }

  private static List<String> numbered(int start, int stop, IntFunction<String> name) {
    return IntStream.range(start, stop).mapToObj(name).toList();
  }

  @SafeVarargs
  @SuppressWarnings("varargs") // The array is only read.
  private static List<String> join(List<String>... parts) {
    return Stream.of(parts).flatMap(List::stream).toList();
  }
}
