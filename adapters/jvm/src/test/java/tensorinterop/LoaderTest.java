package tensorinterop;

import static java.nio.ByteOrder.LITTLE_ENDIAN;
import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertNotEquals;
import static org.junit.jupiter.api.Assertions.assertTrue;

import com.fasterxml.jackson.databind.JsonNode;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.Set;
import java.util.stream.Stream;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.MethodSource;
import org.junit.jupiter.params.provider.ValueSource;

class LoaderTest {
  private static final Games SMALL = new Games(DType.BOOL, 1, 3);

  @TempDir static Path shared;
  @TempDir Path folder;

  /** The shards end within blocks, and the last one's name sorts first as text. */
  @BeforeAll
  static void writeDatasets() throws IOException {
    SMALL.write(shared.resolve("10/all.arrow"), 0, 10);
    SMALL.write(shared.resolve("20000/2.arrow"), 0, 5001);
    SMALL.write(shared.resolve("20000/3.arrow"), 5001, 5001);
    SMALL.write(shared.resolve("20000/10.arrow"), 5001, 20000);
  }

  static Stream<JsonNode> orders() throws IOException {
    return Vectors.json("order.json");
  }

  @ParameterizedTest(name = "{index}")
  @MethodSource("orders")
  void followsTheOrderOfTheVectors(JsonNode order) throws IOException {
    var pairs = ByteBuffer.allocate(order.get("count").asInt() * 9).order(LITTLE_ENDIAN);
    try (Loader loader =
        VerifyTasks.loader(shared.resolve(order.get("records").asText()), order)
            .batchSize(300)
            .columns("ply")
            .open()) {
      loader.setEpoch(order.get("epoch").asLong());
      for (Batch batch : loader) {
        for (int row = 0; row < batch.size(); row++) {
          long record = batch.index()[row];
          pairs.putLong(record).put((byte) batch.symmetry().get(row).ordinal());
          assertEquals(record, batch.extras().get(0).get(row).orElseThrow().getInt());
          assertEquals(record % 3 == 0 ? 0 : 1, batch.outcomeMask()[row]);
        }
      }
    }
    assertEquals(order.get("sha256").asText(), Vectors.sha256(pairs.flip()));
  }

  @ParameterizedTest
  @CsvSource({"BOOL, 35, 9", "BOOL, 2, 11", "UINT8, 2, 3", "FLOAT32, 3, 4"})
  void turnsPlanesPolicyAndExtrasAlike(DType dtype, int planes, int side) throws IOException {
    var games = new Games(dtype, planes, side);
    try (Loader loader =
        Loader.builder(games.write(folder.resolve("g.arrow"), 0, 64)).columns("owner").open()) {
      Batch batch = loader.iterator().next();
      assertEquals(8, Set.copyOf(batch.symmetry()).size());
      int points = side * side;
      for (int row = 0; row < batch.size(); row++) {
        float[] stored = games.planes(batch.index()[row]);
        float[] policy = games.policy(batch.index()[row]);
        ByteBuffer owner = batch.extras().get(0).get(row).orElseThrow();
        for (int point = 0; point < points; point++) {
          int source = source(batch.symmetry().get(row), point / side, point % side, side);
          assertEquals(source, owner.get(point));
          assertEquals(policy[source], batch.policy()[row * (points + 1) + point]);
          for (int plane = 0; plane < planes; plane++) {
            assertEquals(
                stored[plane * points + source],
                batch.planes()[(row * planes + plane) * points + point]);
          }
        }
        assertEquals(policy[points], batch.policy()[row * (points + 1) + points]);
      }
    }
  }

  /** Quarter turns to the left, after a transposition for the last four. */
  private static int source(Symmetry symmetry, int row, int column, int side) {
    for (int turn = 0; turn < symmetry.ordinal() % 4; turn++) {
      int turned = side - 1 - row;
      row = column;
      column = turned;
    }
    return symmetry.ordinal() < 4 ? row * side + column : column * side + row;
  }

  @Test
  void aLoopGoesOnOrResumes() throws IOException {
    try (Loader loader = Loader.builder(shared.resolve("10")).batchSize(4).open()) {
      assertEquals("[0, 4, 7, 5][1, 9, 8, 6][2, 3]", indices(loader));
      assertEquals(1, loader.epoch());
      assertNotEquals("[0, 4, 7, 5][1, 9, 8, 6][2, 3]", indices(loader));
      loader.resume(0, 1);
      assertEquals("[1, 9, 8, 6][2, 3]", indices(loader));
    }
    try (Loader loader = Loader.builder(shared.resolve("10")).batchSize(4).dropLast(true).open()) {
      assertEquals("[0, 4, 7, 5][1, 9, 8, 6]", indices(loader));
    }
    try (Loader loader = Loader.builder(Vectors.FOLDER.resolve("empty.arrow")).open()) {
      assertEquals("", indices(loader));
    }
  }

  private static String indices(Loader loader) {
    var text = new StringBuilder();
    loader.forEach(batch -> text.append(Arrays.toString(batch.index())));
    return text.toString();
  }

  @Test
  void refusesWhatDoesNotSuitTheRecords() throws IOException {
    Path chess = folder.resolve("chess.arrow");
    try (var writer =
        RecordWriter.create(
            chess, SMALL.columns(), new Encoding("chess", null, null, null, "none", null))) {
      writer.finish();
    }
    Path oblong = Vectors.FOLDER.resolve("bool.arrow");
    Vectors.assertRefused(
        "do not hold in the chess encoding", () -> Loader.builder(chess).symmetries(true).open());
    Vectors.assertRefused(
        "need planes [C,N,N]", () -> Loader.builder(oblong).symmetries(Symmetry.FLIP).open());
    Vectors.assertRefused(
        "no extra column is named ply", () -> Loader.builder(oblong).columns("ply").open());
    Vectors.assertRefused(
        "found chess records", () -> Loader.builder(shared.resolve("10"), chess).open());
    Vectors.assertRefused("found 2 of 2", () -> Loader.builder(oblong).rank(2, 2));
  }

  @Test
  void namesARecordThatHasChanged() throws IOException {
    var games = new Games(DType.FLOAT32, 1, 3);
    Path path = games.write(folder.resolve("g.arrow"), 0, 50, RecordWriter.Option.UNCOMPRESSED);
    changeFloat(path, games.planes(41)[4]);
    try (Loader loader = Loader.builder(path).open();
        var records = ArrowRecords.open(path)) {
      Vectors.assertRefused("g.arrow: record 41 (counting from 0)", records::read);
      Vectors.assertRefused("g.arrow: record 41 (counting from 0)", () -> indices(loader));
      Vectors.assertRefused("g.arrow: record 41 (counting from 0)", () -> indices(loader));
    }
  }

  /** Flips a bit of the first float with this value in an uncompressed file. */
  private static void changeFloat(Path path, float value) throws IOException {
    var bytes = ByteBuffer.wrap(Files.readAllBytes(path)).order(LITTLE_ENDIAN);
    int at = 0;
    while (bytes.getFloat(at) != value) {
      at += Float.BYTES;
    }
    Files.write(path, bytes.putInt(at, bytes.getInt(at) ^ 1).array());
  }

  @Test
  void noticesAFileThatWasReplaced() throws IOException {
    Path path = SMALL.write(folder.resolve("g.arrow"), 0, 5);
    try (Loader loader = Loader.builder(path).open()) {
      SMALL.write(path, 0, 6, RecordWriter.Option.OVERWRITE);
      Vectors.assertRefused("has changed since it was opened", () -> indices(loader));
    }
  }

  @ParameterizedTest
  @ValueSource(booleans = {true, false})
  void aChangedByteIsRefusedOrHarmless(boolean compressed) throws IOException {
    var options = compressed ? new RecordWriter.Option[0] : RecordWriter.Option.values();
    Path path = SMALL.write(folder.resolve("g.arrow"), 0, 20, options);
    byte[] whole = Files.readAllBytes(path);
    List<String> expected = values(path);
    int refused = 0;
    for (int at = 0; at < whole.length; at += 26) {
      byte[] changed = whole.clone();
      changed[at] ^= 0x44;
      try {
        assertEquals(expected, values(Files.write(path, changed)), "byte " + at);
      } catch (IOException e) {
        assertTrue(e.getMessage().contains("g.arrow"), "byte " + at + ": " + e);
        refused++;
      }
    }
    assertTrue(refused > 20);
  }

  private static List<String> values(Path path) throws IOException {
    var values = new ArrayList<String>();
    try (var records = ArrowRecords.open(path)) {
      for (RecordBatch batch = records.read(); batch != null; batch = records.read()) {
        values.add(
            Arrays.deepToString(new float[][] {batch.planes(), batch.policy(), batch.outcome()}));
      }
    }
    return values;
  }
}
