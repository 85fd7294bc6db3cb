package tensorinterop;

import com.fasterxml.jackson.databind.JsonNode;
import java.io.IOException;
import java.nio.file.Path;
import java.util.List;
import java.util.Locale;
import java.util.Objects;
import java.util.stream.IntStream;
import java.util.stream.Stream;

/**
 * What the numbers in a dataset mean, as {@code schemas/records.md} defines. Null states nothing.
 *
 * <p>A built-in name brings the facts that are not stated. A writer refuses any other spelling.
 *
 * @param planes the name of each plane
 * @param firstRow where row 0 lies: {@code top}, {@code bottom} or {@code mover}
 * @param outcome whose view it takes: {@code mover} or {@code black}
 * @param symmetries {@code dihedral} if all eight of a square board hold, or {@code none}
 * @param variant tells apart versions of one program's planes that must not be mixed
 */
public record Encoding(
    String name,
    List<String> planes,
    String firstRow,
    String outcome,
    String symmetries,
    String variant) {
  /** States nothing. */
  public static final Encoding RAW = new Encoding("raw", null, null, null, null, null);

  /** Leela Zero's 18 planes. */
  public static final Encoding LEELA =
      new Encoding("leela", leelaPlanes(), "bottom", "mover", "dihedral", null);

  private static final List<String> FIRST_ROWS = List.of("top", "bottom", "mover");
  private static final List<String> OUTCOMES = List.of("mover", "black");
  private static final List<String> SYMMETRIES = List.of("dihedral", "none");

  public Encoding {
    Objects.requireNonNull(name, "an encoding needs a name");
    planes = planes == null ? null : List.copyOf(planes);
  }

  /** Only a name, such as {@code katago}. */
  public static Encoding named(String name) {
    return new Encoding(name, null, null, null, null, null);
  }

  private static List<String> leelaPlanes() {
    return Stream.concat(
            IntStream.range(0, 16)
                .mapToObj(i -> (i < 8 ? "mover" : "opponent") + "_stones_" + i % 8),
            Stream.of("black_to_move", "white_to_move"))
        .toList();
  }

  boolean isDihedral() {
    return "dihedral".equals(symmetries);
  }

  boolean hasValidSymmetries() {
    return symmetries == null || SYMMETRIES.contains(symmetries);
  }

  /** Whether a policy value that is negative or NaN stands for an illegal move. */
  boolean marksIllegalMoves() {
    return name.equals("lc0");
  }

  /** With the facts that a built-in name brings, as far as they fit records of this shape. */
  Encoding completed(int planeCount, boolean square) {
    Encoding known = BuiltInEncodings.named(name).orElse(RAW);
    boolean namesFit =
        known.planes != null
            && known.planes.size() == planeCount
            && (!hasVariant() || name.equals("lc0"));
    return new Encoding(
        name,
        planes == null && namesFit ? known.planes : planes,
        firstRow == null ? known.firstRow : firstRow,
        outcome == null ? known.outcome : outcome,
        symmetries != null ? symmetries : known.isDihedral() && !square ? "none" : known.symmetries,
        variant);
  }

  /** Refuses what a writer must not store for records of this layout. */
  void requireWritable(Layout layout) throws IOException {
    List<String> builtIn = BuiltInEncodings.ALL.stream().map(Encoding::name).toList();
    if (name.isEmpty()
        || !builtIn.contains(name) && builtIn.contains(name.toLowerCase(Locale.ROOT))) {
      throw new IOException(
          "the encoding's name is \"%s\"; expected one of %s, or another name of your own"
              .formatted(name, builtIn));
    }
    requireChoice("first_row", firstRow, FIRST_ROWS);
    requireChoice("outcome", outcome, OUTCOMES);
    requireChoice("symmetries", symmetries, SYMMETRIES);
    requireCount(planes, layout.planes());
    if (!hasVariant()) {
      requireCount(BuiltInEncodings.named(name).orElse(RAW).planes, layout.planes());
    }
    if (isDihedral() && !layout.isSquare()) {
      throw new IOException(
          "the %s encoding does not fit %s and %s: its symmetries are dihedral, which needs planes [C,N,N] and a policy [N*N+1]; state none"
              .formatted(this, layout.planes(), layout.policy()));
    }
  }

  private boolean hasVariant() {
    return variant != null && !variant.isEmpty();
  }

  private void requireChoice(String key, String found, List<String> choices) throws IOException {
    if (found != null && !choices.contains(found)) {
      throw new IOException(
          "the %s encoding's %s is \"%s\"; expected one of %s"
              .formatted(this, key, found, choices));
    }
  }

  private void requireCount(List<String> names, Column column) throws IOException {
    if (names != null && names.size() != column.shape().get(0)) {
      throw new IOException(
          "the %s encoding does not fit %s: it has %d planes; correct it, or use a name of your own"
              .formatted(this, column, names.size()));
    }
  }

  /** Takes any encoding of strings. */
  static Encoding fromJson(JsonNode json, Path source) throws IOException {
    JsonNode planes = json.path("planes");
    boolean allStrings =
        json.path("name").isTextual()
            && Stream.of("first_row", "outcome", "symmetries", "variant")
                .allMatch(key -> !json.hasNonNull(key) || json.get(key).isTextual())
            && (!json.hasNonNull("planes")
                || planes.isArray() && Json.items(planes).allMatch(JsonNode::isTextual));
    if (!allStrings) {
      throw new IOException(
          "%s: expected an encoding with a name, all in strings, found %.80s"
              .formatted(source, json));
    }
    return new Encoding(
        json.path("name").textValue(),
        planes.isArray() ? Json.items(planes).map(JsonNode::textValue).toList() : null,
        closestChoice(json.path("first_row").textValue(), FIRST_ROWS),
        closestChoice(json.path("outcome").textValue(), OUTCOMES),
        closestChoice(json.path("symmetries").textValue(), SYMMETRIES),
        json.path("variant").textValue());
  }

  /** The choice that differs only in letter case and outer spaces, or else the text itself. */
  private static String closestChoice(String text, List<String> choices) {
    String plain = text == null ? "" : text.strip().toLowerCase(Locale.ROOT);
    return choices.contains(plain) ? plain : text;
  }

  JsonNode toJson() {
    return Json.MAPPER
        .createObjectNode()
        .put("name", name)
        .putPOJO("planes", planes)
        .put("first_row", firstRow)
        .put("outcome", outcome)
        .put("symmetries", symmetries)
        .put("variant", variant);
  }

  @Override
  public String toString() {
    return variant == null ? name : name + " (" + variant + ")";
  }
}
