package tensorinterop;

import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.node.ObjectNode;
import java.io.IOException;
import java.nio.file.Path;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.Objects;
import java.util.TreeMap;
import java.util.stream.Collectors;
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
 * @param symmetries which hold: {@code dihedral}, {@code mirror}, {@code half-turn}, {@code tables}
 *     or {@code none}
 * @param variant tells apart versions of one program's planes that must not be mixed
 * @param tables the symmetries besides the identity, if they are {@code tables}
 * @param columns for extra columns, how they turn: {@code board}, {@code policy}, {@code move},
 *     {@code point} or {@code fixed}
 */
public record Encoding(
    String name,
    List<String> planes,
    String firstRow,
    String outcome,
    String symmetries,
    String variant,
    List<Table> tables,
    Map<String, String> columns) {
  /**
   * One symmetry, as where each point, move and plane comes from.
   *
   * @param planes null if they stay in their order
   */
  public record Table(List<Integer> points, List<Integer> moves, List<Integer> planes) {
    public Table {
      points = List.copyOf(points);
      moves = List.copyOf(moves);
      planes = planes == null ? null : List.copyOf(planes);
    }
  }

  /** States nothing. */
  public static final Encoding RAW = new Encoding("raw", null, null, null, null, null);

  /** Leela Zero's 18 planes. */
  public static final Encoding LEELA =
      new Encoding("leela", leelaPlanes(), "bottom", "mover", "dihedral", null);

  private static final List<String> FIRST_ROWS = List.of("top", "bottom", "mover");
  private static final List<String> OUTCOMES = List.of("mover", "black");
  private static final List<String> SYMMETRIES =
      List.of("dihedral", "mirror", "half-turn", "tables", "none");

  public Encoding {
    Objects.requireNonNull(name, "an encoding needs a name");
    planes = planes == null ? null : List.copyOf(planes);
    tables = tables == null ? List.of() : List.copyOf(tables);
    columns = columns == null ? Map.of() : Map.copyOf(columns);
  }

  /** Without tables or roles. */
  public Encoding(
      String name,
      List<String> planes,
      String firstRow,
      String outcome,
      String symmetries,
      String variant) {
    this(name, planes, firstRow, outcome, symmetries, variant, null, null);
  }

  /** With these as its symmetries. */
  public Encoding withTables(List<Table> tables) {
    return new Encoding(name, planes, firstRow, outcome, "tables", variant, tables, columns);
  }

  /** With these roles of extra columns. */
  public Encoding withColumns(Map<String, String> roles) {
    return new Encoding(name, planes, firstRow, outcome, symmetries, variant, tables, roles);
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

  private boolean isDihedral() {
    return "dihedral".equals(symmetries);
  }

  boolean hasValidSymmetries() {
    return symmetries == null || SYMMETRIES.contains(symmetries);
  }

  /** The symmetries that a caller may choose among: those stated, or else the dihedral ones. */
  String group() {
    return symmetries != null && hasValidSymmetries() ? symmetries : "dihedral";
  }

  /** Their numbers, ascending. */
  List<Integer> holding() {
    return switch (group()) {
      case "dihedral" -> IntStream.range(0, 8).boxed().toList();
      case "mirror" -> List.of(0, 7);
      case "half-turn" -> List.of(0, 2);
      case "tables" -> IntStream.rangeClosed(0, tables.size()).boxed().toList();
      default -> List.of(0);
    };
  }

  /** That of the format: 2 if a reader of 1 would train without something that it states. */
  String version() {
    return columns.isEmpty() && List.of("dihedral", "none").contains(group()) ? "1" : "2";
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
        variant,
        tables,
        columns);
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
    try {
      requireTurnable(layout);
    } catch (IllegalArgumentException e) {
      throw new IOException("the " + this + " encoding does not fit: " + e.getMessage(), e);
    }
  }

  private void requireTurnable(Layout layout) {
    if (!tables.isEmpty() && !"tables".equals(symmetries)) {
      throw new IllegalArgumentException("it has tables, so its symmetries must be \"tables\"");
    }
    if (symmetries != null) {
      layout.geometry().requireFit(this);
    }
    columns.forEach((column, role) -> ColumnRole.parse(role, column));
    for (Column column : layout.columns()) {
      if (columns.containsKey(column.name())) {
        if (!layout.extras().contains(column)) {
          throw new IllegalArgumentException("only extra columns have roles, not " + column.name());
        }
        ColumnRole.stated(columns.get(column.name()), column, layout.geometry());
      }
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
        closestChoice(json.path("symmetries").textValue(), List.of("dihedral", "none")),
        json.path("variant").textValue(),
        tables(json, source),
        roles(json, source));
  }

  private static List<Table> tables(JsonNode json, Path source) throws IOException {
    JsonNode tables = json.path("tables");
    if (json.hasNonNull("tables")
        && !(tables.isArray() && Json.items(tables).allMatch(Encoding::isTable))) {
      throw new IOException(
          "%s: expected tables with lists of points and moves, found %.80s"
              .formatted(source, tables));
    }
    return Json.items(tables)
        .map(it -> new Table(list(it, "points"), list(it, "moves"), list(it, "planes")))
        .toList();
  }

  private static boolean isTable(JsonNode json) {
    return list(json, "points") != null
        && list(json, "moves") != null
        && (!json.hasNonNull("planes") || list(json, "planes") != null);
  }

  /** Null for anything but a list of integers. */
  private static List<Integer> list(JsonNode table, String key) {
    JsonNode list = table.path(key);
    return list.isArray() && Json.items(list).allMatch(JsonNode::isInt)
        ? Json.items(list).map(JsonNode::intValue).toList()
        : null;
  }

  private static Map<String, String> roles(JsonNode json, Path source) throws IOException {
    JsonNode roles = json.path("columns");
    if (json.hasNonNull("columns")
        && !(roles.isObject() && Json.items(roles).allMatch(JsonNode::isTextual))) {
      throw new IOException(
          "%s: expected the roles of columns as strings, found %.80s".formatted(source, roles));
    }
    return roles.properties().stream()
        .collect(Collectors.toMap(Map.Entry::getKey, role -> role.getValue().textValue()));
  }

  /** The choice that differs only in letter case and outer spaces, or else the text itself. */
  private static String closestChoice(String text, List<String> choices) {
    String plain = text == null ? "" : text.strip().toLowerCase(Locale.ROOT);
    return choices.contains(plain) ? plain : text;
  }

  JsonNode toJson() {
    ObjectNode json =
        Json.MAPPER
            .createObjectNode()
            .put("name", name)
            .putPOJO("planes", planes)
            .put("first_row", firstRow)
            .put("outcome", outcome)
            .put("symmetries", symmetries)
            .put("variant", variant);
    for (Table table : tables) {
      ObjectNode entry = json.withArrayProperty("tables").addObject();
      entry.putPOJO("points", table.points).putPOJO("moves", table.moves);
      if (table.planes != null) {
        entry.putPOJO("planes", table.planes);
      }
    }
    return columns.isEmpty() ? json : json.putPOJO("columns", new TreeMap<>(columns));
  }

  @Override
  public String toString() {
    return variant == null ? name : name + " (" + variant + ")";
  }
}
