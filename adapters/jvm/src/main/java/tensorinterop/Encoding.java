package tensorinterop;

import com.fasterxml.jackson.databind.JsonNode;
import java.io.IOException;
import java.nio.file.Path;
import java.util.List;
import java.util.Objects;
import java.util.stream.IntStream;
import java.util.stream.Stream;

/**
 * What the numbers in a dataset mean, as {@code schemas/records.md} defines. Null states nothing.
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

  public Encoding {
    Objects.requireNonNull(name, "an encoding needs a name");
    planes = planes == null ? null : List.copyOf(planes);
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

  static Encoding fromJson(JsonNode json, Path source) throws IOException {
    if (!json.path("name").isTextual()) {
      throw new IOException(source + ": expected an encoding with a name, found " + json);
    }
    JsonNode planes = json.path("planes");
    return new Encoding(
        json.path("name").textValue(),
        planes.isArray() ? Json.items(planes).map(JsonNode::asText).toList() : null,
        json.path("first_row").textValue(),
        json.path("outcome").textValue(),
        json.path("symmetries").textValue(),
        json.path("variant").textValue());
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
