package tensorinterop;

import static org.junit.jupiter.api.Assertions.assertArrayEquals;
import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertNull;
import static org.junit.jupiter.api.Assertions.assertThrows;
import static org.junit.jupiter.api.Assertions.assertTrue;

import com.fasterxml.jackson.databind.JsonNode;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.MethodSource;
import org.junit.jupiter.params.provider.ValueSource;

class ArrowRecordsTest {
  private static final Path EXAMPLE = Vectors.FOLDER.resolve("example.arrow");

  @ParameterizedTest(name = "{index}")
  @MethodSource("tensorinterop.Vectors#cases")
  void digestAndChecksumsMatchTheVectors(JsonNode expected) throws IOException {
    var crcs = new ArrayList<Integer>();
    Path file = Vectors.FOLDER.resolve(expected.get("file").asText());

    assertEquals(
        expected.get("digest").asText(),
        Vectors.digest(ArrowRecords.open(file), crcs::add).toString());
    int columns = expected.get("columns").size();
    for (int record = 0; record < expected.get("records").asInt(); record++) {
      int sum =
          crcs.subList(record * columns, (record + 1) * columns).stream().reduce(0, Integer::sum);
      assertEquals(expected.get("checksums").get(record).asLong(), Integer.toUnsignedLong(sum));
    }
  }

  @Test
  void aDigestCanBeAskedForTwice() throws IOException {
    try (var records = ArrowRecords.open(EXAMPLE)) {
      var digester = new Digester(records.columns());
      digester.add(records.read());
      assertEquals(digester.finish(), digester.finish());
    }
  }

  @Test
  void readsTheValuesOfTheWorkedExample() throws IOException {
    try (var records = ArrowRecords.open(EXAMPLE)) {
      RecordBatch batch = records.read();
      assertArrayEquals(
          new float[] {1, 0, 0, 0, 1, 1, 0, 0, 1, 0, 1, 0, 0, 0, 0, 0, 0, 0}, batch.planes());
      assertArrayEquals(new float[] {-1, 0}, batch.outcome());
      assertArrayEquals(new float[] {1, 0}, batch.outcomeMask());
      assertNull(records.read());
    }
  }

  @ParameterizedTest
  @ValueSource(floats = {0.5f, -0.0f, 2, -1, Float.NaN})
  void aValueThatIsNoBitIsLocated(float value) throws IOException {
    try (var records = ArrowRecords.open(EXAMPLE)) {
      RecordBatch batch = records.read();
      batch.planes()[17] = value;
      var digester = new Digester(records.columns());
      var error = assertThrows(InexactValueException.class, () -> digester.add(batch));
      assertEquals("planes", error.column());
      assertEquals(1, error.record());
    }
  }

  @Test
  void aHeaderThatReadsAsEmptyIsRefused(@TempDir Path folder) throws IOException {
    byte[] file = Files.readAllBytes(EXAMPLE);
    int message = (int) Crafted.footer(file).getRecordBatches().get(0).getOffset();
    ByteBuffer view = Crafted.view(file);
    // Shortening the header's table of fields to nothing makes its length and its lists default.
    int table = message;
    while (view.getShort(table) != 10 || view.getShort(table + 2) != 24) {
      table += Short.BYTES;
    }
    Path path = Files.write(folder.resolve("g.arrow"), view.putShort(table, (short) 4).array());
    Vectors.assertRefused("batch 0 is damaged", () -> ArrowRecords.open(path));
  }

  @Test
  void shardsOfAnotherShapeAreRefused(@TempDir Path folder) throws IOException {
    Files.copy(EXAMPLE, folder.resolve("2.arrow"));
    Files.copy(Vectors.FOLDER.resolve("uint8.arrow"), folder.resolve("10.arrow"));
    var error =
        assertThrows(IOException.class, () -> Vectors.digest(ArrowRecords.open(folder), crc -> {}));
    assertTrue(error.getMessage().contains("10.arrow: expected"), error.getMessage());
  }
}
