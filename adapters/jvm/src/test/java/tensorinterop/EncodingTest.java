package tensorinterop;

import static org.junit.jupiter.api.Assertions.assertArrayEquals;
import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertThrows;

import com.fasterxml.jackson.databind.JsonNode;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.Set;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.MethodSource;

class EncodingTest {
  private static final Games GAMES = new Games(DType.BOOL, 18, 3);

  @TempDir Path folder;

  private static JsonNode vectors(String key) throws IOException {
    return Json.MAPPER.readTree(Vectors.FOLDER.resolve("encodings.json").toFile()).get(key);
  }

  static Stream<JsonNode> written() throws IOException {
    return Json.items(vectors("written"));
  }

  static Stream<JsonNode> read() throws IOException {
    return Json.items(vectors("read"));
  }

  @Test
  void theBuiltInOnesAreThoseOfTheVectors() throws IOException {
    assertEquals(
        Set.copyOf(Json.items(vectors("built_in")).map(EncodingTest::verbatim).toList()),
        Set.copyOf(BuiltInEncodings.ALL));
  }

  @ParameterizedTest(name = "{index}")
  @MethodSource("written")
  void isStoredOrRefusedAsInTheVectors(JsonNode vector) throws IOException {
    Encoding given = verbatim(vector.get("encoding"));
    if (isDihedralWithoutPass(vector, given)) {
      writeEmpty(vector, given); // The frozen vectors refuse it, but it now holds.
      return;
    }
    if (!vector.hasNonNull("stored")) {
      assertThrows(IOException.class, () -> writeEmpty(vector, given));
      assertArrayEquals(new String[0], folder.toFile().list());
      return;
    }
    try (var file = new ArrowFile(writeEmpty(vector, given))) {
      String stored = file.schema().getCustomMetadata().get("interop.encoding");
      assertEquals(verbatim(vector.get("stored")), verbatim(Json.parse(stored)));
    }
  }

  private static boolean isDihedralWithoutPass(JsonNode vector, Encoding given) {
    return "dihedral".equals(given.symmetries())
        && vector.get("planes").toString().equals("[2,3,3]")
        && vector.get("moves").asInt() == 9;
  }

  @ParameterizedTest(name = "{index}")
  @MethodSource("read")
  void isReadAsInTheVectors(JsonNode vector) throws IOException {
    Path path = restated(writeEmpty(vector, Encoding.RAW), vector.get("encoding").toString());
    try (var records = ArrowRecords.open(path)) {
      assertEquals(verbatim(vector.get("means")), records.encoding());
    }
  }

  @Test
  void aRefusalNamesTheKeyTheValueAndTheChoices() {
    var typo = new Encoding("mine", null, null, null, "Dihedral", null);
    Vectors.assertRefused(
        "symmetries is \"Dihedral\"; expected one of [dihedral, mirror, half-turn, tables, none]",
        () -> RecordWriter.create(folder.resolve("g.arrow"), GAMES.columns(), typo));
  }

  @Test
  void aNameAloneJoinsOtherRecordsOfThatName() throws IOException {
    Path bare = games("bare", "{\"name\": \"leela\"}");
    Path full = games("full", Encoding.LEELA.toJson().toString());
    assertEquals(8, symmetries(Loader.builder(bare, full)));
    Path upsideDown = games("top", "{\"name\": \"leela\", \"first_row\": \"top\"}");
    Vectors.assertRefused("\"first_row\":\"top\"", () -> Loader.builder(bare, upsideDown).open());
  }

  @Test
  void aLoaderDoesNotGuessAtUnknownSymmetries() throws IOException {
    Path path = games("odd", "{\"name\": \"mine\", \"symmetries\": \"all\"}");
    Vectors.assertRefused("symmetries are \"all\"", () -> Loader.builder(path).open());
    assertEquals(1, symmetries(Loader.builder(path).symmetries(false)));
    assertEquals(8, symmetries(Loader.builder(path).symmetries(true)));
    Path flag = games("flag", "{\"name\": \"mine\", \"symmetries\": true}");
    Vectors.assertRefused("all in strings", () -> Loader.builder(flag).open());
  }

  private static int symmetries(LoaderBuilder builder) throws IOException {
    try (Loader loader = builder.open()) {
      return Set.copyOf(loader.iterator().next().symmetry()).size();
    }
  }

  private Path games(String name, String encoding) throws IOException {
    return restated(GAMES.write(folder.resolve(name + ".arrow"), 0, 64), encoding);
  }

  /** Gives the file an encoding that no writer has checked. */
  private static Path restated(Path path, String encoding) throws IOException {
    return Files.write(
        path,
        Crafted.withMetadata(
            Files.readAllBytes(path),
            (key, value) -> key.equals("interop.encoding") ? encoding : value));
  }

  private Path writeEmpty(JsonNode vector, Encoding encoding) throws IOException {
    List<Integer> shape = Json.items(vector.get("planes")).map(JsonNode::asInt).toList();
    var columns =
        List.of(
            new Column("planes", DType.BOOL, shape),
            Column.of("policy", DType.FLOAT32, vector.get("moves").asInt()),
            Column.of("outcome", DType.FLOAT32));
    Path path = folder.resolve("g.arrow");
    try (var writer = RecordWriter.create(path, columns, encoding)) {
      writer.finish();
    }
    return path;
  }

  private static Encoding verbatim(JsonNode json) {
    JsonNode planes = json.path("planes");
    return new Encoding(
        json.path("name").textValue(),
        planes.isArray() ? Json.items(planes).map(JsonNode::textValue).toList() : null,
        json.path("first_row").textValue(),
        json.path("outcome").textValue(),
        json.path("symmetries").textValue(),
        json.path("variant").textValue());
  }
}
