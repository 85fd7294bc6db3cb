package tensorinterop;

import static java.nio.ByteOrder.LITTLE_ENDIAN;
import static org.junit.jupiter.api.Assertions.assertArrayEquals;
import static org.junit.jupiter.api.Assertions.assertEquals;

import com.fasterxml.jackson.databind.JsonNode;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.nio.file.Path;
import java.util.Iterator;
import java.util.List;
import java.util.stream.LongStream;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.MethodSource;
import org.nd4j.linalg.dataset.DataSet;
import org.nd4j.linalg.dataset.api.iterator.DataSetIterator;

class ExamplesTest {
  private static final Path FOLDER = Vectors.FOLDER.resolve("examples");

  static Stream<JsonNode> buckets() throws IOException {
    return Vectors.json("buckets.json");
  }

  @ParameterizedTest(name = "{index}")
  @MethodSource("buckets")
  void bucketsAreThoseOfTheVectors(JsonNode vector) {
    var settings =
        new Order.Settings(
            vector.get("seed").bigIntegerValue().longValue(),
            true,
            vector.get("sample").asDouble(),
            vector.get("window").asLong(),
            List.of(0),
            vector.get("rank").asInt(),
            vector.get("world_size").asInt(),
            vector.get("batch_size").asInt(),
            vector.get("drop_last").asBoolean(),
            vector.get("bucket").asInt());
    var order = new Order(settings, vector.get("records").asLong(), vector.get("epoch").asLong());
    var rows = ByteBuffer.allocate((int) order.share() * Long.BYTES).order(LITTLE_ENDIAN);
    while (rows.hasRemaining()) {
      Order.WindowRecords part = order.around(rows.position() / Long.BYTES);
      order.bucket(part, row -> (int) (3 + 7919 * row % 37));
      LongStream.of(part.records()).forEach(rows::putLong);
    }
    assertEquals(vector.get("sha256").asText(), Vectors.sha256(rows.flip()));
  }

  @Test
  void sequencesResumeWithinTheirBuckets() throws IOException {
    try (Loader loader = Loader.builder(FOLDER.resolve("ragged.arrow")).batchSize(2).open()) {
      Iterator<ExampleBatch> batches = loader.examples().iterator();
      batches.next();
      String state = loader.state();
      long[] second = batches.next().index();
      loader.resume(state);
      assertArrayEquals(second, loader.examples().iterator().next().index());
      Vectors.assertRefused("expected records, found sequences", loader::iterator);
    }
  }

  @Test
  void aDataSetHasExactlyWhatWasAskedFor() throws IOException {
    LoaderBuilder builder = Loader.builder(FOLDER.resolve("several.arrow")).batchSize(4);
    try (Loader loader = builder.inputs("uint8").targets("animal").open()) {
      DataSetIterator batches = new ExampleIterator(loader).asDataSetIterator();
      assertEquals(loader.roles().classes().get("animal"), batches.getLabels());
      DataSet batch = batches.next();
      assertArrayEquals(new long[] {4, 3}, batch.getFeatures().shape());
      assertEquals(4, batch.getLabels().sumNumber().intValue());
      assertEquals(null, batch.getLabelsMaskArray());
    }
    Vectors.assertRefused("expected distinct targets among", builder.targets("uint8")::open);
  }

  @Test
  void anEpochThatSamplingLeavesEmptyIsPassed() throws IOException {
    try (Loader loader = Loader.builder(FOLDER.resolve("images.arrow")).sample(1e-9).open()) {
      var batches = new ExampleIterator(loader);
      for (int epoch = 1; epoch < 4; epoch++, batches.reset()) {
        assertEquals(false, batches.hasNext());
        assertEquals(epoch, loader.epoch());
      }
    }
  }
}
