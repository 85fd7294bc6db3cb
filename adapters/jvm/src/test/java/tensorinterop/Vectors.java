package tensorinterop;

import com.fasterxml.jackson.databind.JsonNode;
import java.io.IOException;
import java.nio.file.Path;
import java.util.function.IntConsumer;
import java.util.stream.Stream;

/** The test vectors that every language shares. */
final class Vectors {
  static final Path FOLDER = Path.of("../../schemas/vectors");
  static final Path EXPORT = FOLDER.resolve("exports/dl4j");

  private Vectors() {}

  static Stream<JsonNode> cases() throws IOException {
    return Json.items(Json.MAPPER.readTree(FOLDER.resolve("digests.json").toFile()));
  }

  static Digester.Digest digest(RecordReader reader, IntConsumer trace) throws IOException {
    try (reader) {
      var digester = new Digester(reader.columns(), trace);
      for (RecordBatch batch = reader.read(); batch != null; batch = reader.read()) {
        digester.add(batch);
      }
      return digester.finish();
    }
  }
}
