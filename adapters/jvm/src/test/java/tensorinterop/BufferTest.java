package tensorinterop;

import static org.junit.jupiter.api.Assertions.assertEquals;

import com.fasterxml.jackson.databind.JsonNode;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Arrays;
import java.util.Iterator;
import java.util.List;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

class BufferTest {
  private static final Path FROZEN = Vectors.FOLDER.resolve("buffer");
  private static final List<Column> COLUMNS =
      List.of(
          Column.of("planes", DType.BOOL, 1, 1, 2),
          Column.of("policy", DType.FLOAT32, 1),
          Column.of("outcome", DType.FLOAT32));

  @TempDir Path folder;

  private static JsonNode vectors() throws IOException {
    return Json.MAPPER.readTree(Vectors.FOLDER.resolve("buffer.json").toFile());
  }

  /** Each record's policy is its number. */
  private static void play(BufferWriter writer, float... numbers) throws IOException {
    writer.write(new float[2 * numbers.length], numbers, new float[numbers.length]);
  }

  private static String policies(Iterable<Batch> batches) {
    var text = new StringBuilder();
    batches.forEach(batch -> text.append(Arrays.toString(batch.policy())));
    return text.toString().replace(".0", "");
  }

  private void delete(String suffix) throws IOException {
    for (String name : ReplayBuffer.names(folder)) {
      if (name.endsWith(suffix)) {
        Files.delete(folder.resolve(name));
      }
    }
  }

  @Test
  void theFrozenBufferHasItsDigestAndViews() throws IOException {
    assertEquals(
        vectors().get("digest").asText(),
        Vectors.digest(ArrowRecords.open(FROZEN), crc -> {}).toString());
    for (JsonNode vector : vectors().get("resumed")) {
      try (var store = new Store()) {
        boolean found = ReplayBuffer.resume(FROZEN, BufferView.fromJson(vector.get("view")), store);
        assertEquals(vector.hasNonNull("ids"), found);
        assertEquals(vector.path("ids").size(), store.count());
      }
    }
  }

  @Test
  void aRefusalOrATakenLogCostsNothingElse() throws IOException {
    try (var writer = BufferWriter.open(folder, COLUMNS, Encoding.RAW);
        Loader loader = Loader.builder(folder).shuffle(false).follow(9).open()) {
      Vectors.assertRefused("it has 0 records", loader::iterator);
      play(writer, 0, 1);
      Vectors.assertRefused(
          "neither 0 nor 1", () -> writer.write(new float[] {0, 2}, new float[1], new float[1]));
      delete(".open");
      play(writer, 2);
      assertEquals("[0, 1, 2]", policies(loader));
    }
    assertEquals(5, ReplayBuffer.names(folder).size());
    Vectors.assertRefused(
        "its encoding is", () -> BufferWriter.open(folder, COLUMNS, Encoding.named("mine")));
  }

  @Test
  void aStateResumesWhileTheBufferGrowsAndIsRetired() throws IOException {
    LoaderBuilder builder = Loader.builder(folder).shuffle(false).batchSize(2).follow(4);
    String state;
    try (var writer = BufferWriter.open(folder, COLUMNS, Encoding.RAW);
        Loader loader = builder.open()) {
      play(writer, 0, 1, 2, 3, 4);
      loader.iterator().next();
      state = loader.state();
      play(writer, 5);
    }
    try (Loader loader = builder.open()) {
      loader.resume(state);
      Iterator<Batch> rest = loader.iterator();
      delete(".arrows");
      delete(".index");
      assertEquals("[3, 4]", policies(() -> rest));
      try (var writer = BufferWriter.open(folder, COLUMNS, Encoding.RAW)) {
        play(writer, 6);
      }
      loader.resume(state);
      assertEquals("[6]", policies(loader));
      assertEquals(2, loader.epoch());
    }
    try (Loader other = builder.seed(1).open()) {
      Vectors.assertRefused("has seed 0, and this loader 1", () -> other.resume(state));
    }
  }

  @Test
  void onlyTheEndOfALogMayBeTorn() throws IOException {
    try (var writer = BufferWriter.open(folder, COLUMNS, Encoding.RAW)) {
      play(writer, 0);
      play(writer, 1);
    }
    Path index =
        folder.resolve(
            ReplayBuffer.names(folder).stream().filter(it -> it.endsWith(".index")).findAny().get());
    byte[] whole = Files.readAllBytes(index);
    Files.write(index, Arrays.copyOf(whole, whole.length - 1));
    try (Loader loader = Loader.builder(folder).open()) {
      assertEquals("[0]", policies(loader));
    }
    whole[0]++;
    Files.write(index, whole);
    Vectors.assertRefused("entry 0 is damaged", Loader.builder(folder)::open);
  }
}
