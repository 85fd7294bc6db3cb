package tensorinterop.onnx;

import static org.junit.jupiter.api.Assertions.assertArrayEquals;
import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertInstanceOf;
import static org.junit.jupiter.api.Assertions.assertThrows;
import static org.junit.jupiter.api.Assertions.assertTrue;

import java.io.IOException;
import java.nio.file.NoSuchFileException;
import java.nio.file.Path;
import java.util.Arrays;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.concurrent.CountDownLatch;
import java.util.concurrent.ExecutionException;
import java.util.concurrent.Executors;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.Timeout;
import org.junit.jupiter.api.function.Executable;
import tensorinterop.Batch;
import tensorinterop.Column;
import tensorinterop.DType;
import tensorinterop.ElementType;
import tensorinterop.Encoding;
import tensorinterop.ExtraColumn;
import tensorinterop.Loader;
import tensorinterop.LoaderBuilder;
import tensorinterop.Safetensors;
import tensorinterop.Tensor;

class PredictorTest {
  private static final Path FIXTURES = Path.of("../../tests/fixtures/predictors");

  private static Predictor open(String name) throws IOException {
    return Predictor.open(FIXTURES.resolve(name + ".onnx"), 1);
  }

  private static Map<String, Tensor> stored(String name) throws IOException {
    return Safetensors.read(FIXTURES.resolve(name + ".safetensors"));
  }

  private static LoaderBuilder games() {
    return Loader.builder(FIXTURES.resolve("games.arrow")).batchSize(7).shuffle(false);
  }

  private static void assertClose(Map<String, Tensor> wanted, Map<String, Tensor> found) {
    assertEquals(wanted.keySet(), found.keySet());
    wanted.forEach(
        (name, tensor) -> {
          assertEquals(tensor.toString(), found.get(name).toString());
          if (tensor.type() == ElementType.FLOAT32) {
            assertArrayEquals(Tensors.floats(tensor), Tensors.floats(found.get(name)), 1e-5f);
          } else {
            assertEquals(tensor.bytes(), found.get(name).bytes());
          }
        });
  }

  private static void assertRefused(String saying, Executable action) {
    String message = assertThrows(IllegalArgumentException.class, action).getMessage();
    assertTrue(message.contains(saying), message);
  }

  @Test
  void inputsGoByNameOrByOrder() throws IOException {
    Map<String, Tensor> inputs = stored("tagger.inputs");
    try (var net = open("tagger")) {
      Map<String, Tensor> outputs = net.predict(inputs);
      assertEquals(List.of("steps", "best", "positive", "total"), List.copyOf(outputs.keySet()));
      assertClose(stored("tagger.outputs"), outputs);

      var ids = Tensors.of(new long[] {3, 1, 8, 0, 5, 2, 0, 0}, 2, 4);
      var mask =
          Tensors.of(new boolean[] {true, true, true, false, true, true, false, false}, 2, 4);
      var scale = Tensor.of(new float[] {1.5f});
      assertClose(outputs, net.predict(ids, mask, inputs.get("offset"), scale));
    }
  }

  @Test
  void aBatchMayBeSmallerOrLargerThanTheOneBefore() throws IOException {
    Map<String, Tensor> inputs = stored("net.inputs");
    float[] board = Arrays.copyOf(Tensors.floats(inputs.get("board")), 30);
    float[] komi = Arrays.copyOf(Tensors.floats(inputs.get("komi")), 2);
    float first = Tensors.floats(stored("net.outputs").get("value"))[0];
    try (var net = open("net")) {
      for (int round = 0; round < 2; round++) {
        Tensor value =
            net.predict(Tensor.of(board, 1, 2, 3, 5), Tensor.of(komi, 1, 2)).get("value");
        assertArrayEquals(new float[] {first}, Tensors.floats(value), 1e-5f);
        assertClose(stored("net.outputs"), net.predict(inputs));
      }
    }
  }

  @Test
  void arraysComeBack() {
    assertArrayEquals(new int[] {1, -2}, Tensors.ints(Tensors.of(new int[] {1, -2}, 2)));
    assertArrayEquals(new long[] {1L << 40}, Tensors.longs(Tensors.of(new long[] {1L << 40})));
    boolean[] flags = {false, true};
    assertArrayEquals(flags, Tensors.booleans(Tensors.of(flags, 1, 2)));
    assertRefused("float32, found bool[2]", () -> Tensors.floats(Tensors.of(flags, 2)));
  }

  @Test
  void wrongInputsAreRefused() throws IOException {
    var inputs = new HashMap<>(stored("tagger.inputs"));
    try (var net = open("tagger")) {
      assertRefused("tagger.onnx: expected the inputs [int64[N,T] ids", net::predict);
      assertRefused("expected the inputs", () -> net.predict(Map.of("ids", inputs.get("ids"))));
      inputs.put("ids", Tensors.of(new long[] {99, 0, 0, 0, 0, 0, 0, 0}, 2, 4));
      assertRefused("99", () -> net.predict(inputs));
      Map.of(
              "expected float32[N,3] offset, found int32[2,3]", Tensors.of(new int[6], 2, 3),
              "found float32[3,2]", Tensor.of(new float[6], 3, 2),
              "found float32[6]", Tensor.of(new float[6], 6),
              "with N = 2 as before, found float32[1,3]", Tensor.of(new float[3], 1, 3))
          .forEach(
              (saying, offset) -> {
                inputs.put("offset", offset);
                assertRefused(saying, () -> net.predict(inputs));
              });
    }
  }

  @Test
  void aBatchGivesPlanesAndExtras() throws IOException {
    try (var net = open("net");
        var with = games().columns("komi").open();
        var without = games().open()) {
      assertClose(stored("net.outputs"), net.predict(with, with.iterator().next()));
      assertRefused("the column \"komi\"", () -> net.predict(without, without.iterator().next()));
    }
  }

  @Test
  void booleansAreUnpackedAndANullIsZero() {
    boolean[] flags = {true, false, false, true, false, false, false, false, false, true};
    var packed = ExtraColumn.of(Column.of("flags", DType.BOOL, 10), List.of(flags));
    assertArrayEquals(flags, Tensors.booleans(Batches.tensorOf(packed, 1)));
    var moves = ExtraColumn.of(Column.of("move", DType.INT32), Arrays.asList(null, 7));
    assertArrayEquals(new int[] {0, 7}, Tensors.ints(Batches.tensorOf(moves, 2)));
  }

  @Test
  void anotherEncodingIsRefused() throws IOException {
    try (var net = open("net");
        var chess = Loader.builder(Path.of("../../schemas/vectors/training/lc0.arrow")).open()) {
      Batch batch = chess.iterator().next();
      assertRefused("encoding toy, found lc0", () -> net.predict(chess, batch));
      Encoding wanted = net.encoding().orElseThrow();
      Encodings.require(wanted, Encoding.RAW);
      Encodings.require(wanted, Encoding.named("toy"));
      Map.of(
              "found second", new Encoding("toy", null, null, null, null, "second"),
              "found bottom", new Encoding("toy", null, "bottom", null, null, "first"),
              "found [b, a]", new Encoding("toy", List.of("b", "a"), null, null, null, "first"))
          .forEach(
              (saying, found) -> assertRefused(saying, () -> Encodings.require(wanted, found)));
    }
  }

  @Test
  @Timeout(60)
  void closingWaitsForOtherThreads() throws Exception {
    Map<String, Tensor> inputs = stored("tagger.inputs");
    Map<String, Tensor> wanted = stored("tagger.outputs");
    var net = open("tagger");
    var predictions = new CountDownLatch(100);
    Runnable work =
        () -> {
          while (true) {
            assertClose(wanted, net.predict(inputs));
            predictions.countDown();
          }
        };
    var pool = Executors.newCachedThreadPool();
    var workers = Stream.generate(() -> pool.submit(work)).limit(4).toList();
    pool.shutdown();
    predictions.await();
    net.close();
    net.close();
    for (var worker : workers) {
      Throwable ending = assertThrows(ExecutionException.class, worker::get).getCause();
      assertInstanceOf(IllegalStateException.class, ending);
    }
  }

  @Test
  void otherFilesAreRefused() {
    assertThrows(NoSuchFileException.class, () -> open("absent"));
    var error =
        assertThrows(IOException.class, () -> Predictor.open(FIXTURES.resolve("games.arrow")));
    assertTrue(error.getMessage().contains("writes other models as ONNX"));
  }
}
