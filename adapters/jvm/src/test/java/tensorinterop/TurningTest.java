package tensorinterop;

import static org.junit.jupiter.api.Assertions.assertArrayEquals;
import static org.junit.jupiter.api.Assertions.assertEquals;

import com.fasterxml.jackson.databind.JsonNode;
import java.io.IOException;
import java.nio.file.Path;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

class TurningTest {
  @TempDir Path folder;

  private static JsonNode vectors(String key) throws IOException {
    return Json.MAPPER.readTree(Vectors.FOLDER.resolve("symmetries.json").toFile()).get(key);
  }

  private Layout layout(JsonNode vector, DType planes, Encoding encoding) throws IOException {
    var columns =
        List.of(
            new Column("planes", planes, Json.shape(vector)),
            Column.of("policy", DType.FLOAT32, vector.get("moves").asInt()),
            Column.of("outcome", DType.FLOAT32));
    return Layout.checked(columns, encoding, folder);
  }

  @Test
  void theDefaultWindowsAreThoseOfTheVectors() throws IOException {
    for (JsonNode vector : vectors("windows")) {
      Layout layout = layout(vector, DType.parse(vector.get("planes").asText()), Encoding.RAW);
      assertEquals(vector.get("window").asLong(), layout.defaultWindow());
    }
  }

  @Test
  void theRolesAreThoseOfTheVectors() throws IOException {
    for (JsonNode vector : vectors("roles")) {
      Layout layout = layout(vector, DType.BOOL, Encoding.fromJson(vector.get("encoding"), folder));
      JsonNode json = vector.get("column");
      DType dtype = DType.parse(json.get("dtype").asText());
      var column = new Column(json.get("name").asText(), dtype, Json.shape(json));
      Optional<ColumnRole> role = ColumnRole.of(column, layout.encoding(), layout.geometry());
      assertEquals(
          vector.get("role").textValue(),
          role.map(String::valueOf).orElse(null),
          vector::toString);
    }
  }

  @Test
  void everyEncodingSurvivesARewrite() throws IOException {
    for (Path path : Shard.within(Vectors.FOLDER.resolve("symmetries"))) {
      Path copy = folder.resolve(path.getFileName());
      try (var records = ArrowRecords.open(path);
          var writer = RecordWriter.create(copy, records.columns(), records.encoding())) {
        writer.finish();
      }
      try (var original = new ArrowFile(path);
          var written = new ArrowFile(copy)) {
        assertEquals(Layout.of(original), Layout.of(written));
        assertEquals(
            original.schema().getCustomMetadata().get("interop.version"),
            written.schema().getCustomMetadata().get("interop.version"));
      }
    }
  }

  @Test
  void aColumnThatCouldBeAMoveNeedsARole() throws IOException {
    var columns =
        List.of(
            Column.of("planes", DType.BOOL, 1, 2, 3),
            Column.of("policy", DType.FLOAT32, 3),
            Column.of("outcome", DType.FLOAT32),
            Column.of("played", DType.INT8));
    Path path = folder.resolve("g.arrow");
    var mirrored = new Encoding("mine", null, null, null, "mirror", null);
    try (var writer = RecordWriter.create(path, columns, mirrored)) {
      writer.add(new float[6], new float[] {1, 0, 0}, 1, 0);
      writer.finish();
    }
    LoaderBuilder builder = Loader.builder(path).symmetries(Symmetry.FLIPROT270);
    Vectors.assertRefused("played could be a board or a move", builder.columns("played")::open);
    try (Loader loader = builder.columns(Map.of("played", "move")).open()) {
      Batch batch = loader.iterator().next();
      assertArrayEquals(new float[] {0, 0, 1}, batch.policy());
      assertEquals(2, batch.extras().get(0).toTensor().bytes().get());
    }
    Vectors.assertRefused("do not hold", builder.symmetries(Symmetry.ROT180)::open);
  }
}
