package tensorinterop;

import static java.nio.ByteOrder.LITTLE_ENDIAN;
import static java.nio.charset.StandardCharsets.UTF_8;
import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertThrows;
import static org.junit.jupiter.api.Assertions.assertTrue;
import static tensorinterop.TensorAssertions.assertMatches;

import com.fasterxml.jackson.databind.JsonNode;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.OptionalDouble;
import java.util.TreeMap;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.MethodSource;
import org.junit.jupiter.params.provider.ValueSource;
import org.nd4j.linalg.api.ndarray.INDArray;
import org.nd4j.linalg.factory.Nd4j;

class TensorsTest {
  private static final Path ALL = Vectors.FOLDER.resolve("tensors/all.safetensors");
  private static final Path A = ALL.resolveSibling("a.safetensors");
  private static final Path B = ALL.resolveSibling("b.safetensors");

  @TempDir Path folder;

  @Test
  void everyTypeKeepsItsBitsThroughNd4jAndAFile() throws IOException {
    Map<String, Tensor> tensors = Safetensors.read(ALL);
    tensors.replaceAll(
        (name, tensor) ->
            INDArrays.canHold(tensor) ? INDArrays.toTensor(INDArrays.fromTensor(tensor)) : tensor);
    Safetensors.write(folder.resolve("copy"), tensors);

    var found = new ArrayList<String>();
    Safetensors.read(folder.resolve("copy"))
        .forEach((name, tensor) -> found.add(name + tensor + Vectors.sha256(tensor.bytes())));
    assertEquals(
        Vectors.json("tensors/all.json")
            .map(
                each ->
                    each.get("name").asText()
                        + each.get("dtype").asText()
                        + each.get("shape")
                        + each.get("sha256").asText())
            .toList(),
        found);
    Vectors.assertRefused("complex64, which ND4J lacks", () -> INDArrays.read(ALL));
  }

  @Test
  void viewsAndOtherOrdersAreWrittenRowMajor() throws IOException {
    INDArray block = Nd4j.createFromArray(new float[][] {{0, 1, 2}, {3, 4, 5}});
    Path path = folder.resolve("views");
    INDArrays.write(
        path,
        Map.of(
            "f",
            block.dup('f'),
            "t",
            block.transpose(),
            "row",
            block.getRow(1),
            "column",
            block.getColumn(2)));
    Map<String, Tensor> read = Safetensors.read(path);
    Map.of(
            "f", Tensor.of(new float[] {0, 1, 2, 3, 4, 5}, 2, 3),
            "t", Tensor.of(new float[] {0, 3, 1, 4, 2, 5}, 3, 2),
            "row", Tensor.of(new float[] {3, 4, 5}, 3),
            "column", Tensor.of(new float[] {2, 5}, 2))
        .forEach(
            (name, expected) ->
                assertEquals(
                    Optional.empty(),
                    Difference.between(read.get(name), expected, Tolerance.EXACT)));
    assertMatches(path, INDArrays.read(path));
  }

  static Stream<JsonNode> differences() throws IOException {
    return Vectors.json("tensors/differences.json");
  }

  @ParameterizedTest(name = "{index}")
  @MethodSource("differences")
  void reportsWhatTheVectorsSay(JsonNode expected) throws IOException {
    String name = expected.get("name").asText();
    var tolerance = new Tolerance(expected.get("atol").asDouble(), expected.get("rtol").asDouble());
    Tensor a = Safetensors.read(A).get(name);
    Optional<Difference> found = Difference.between(a, Safetensors.read(B).get(name), tolerance);
    Optional<DifferingValues> values = found.flatMap(Difference::values);

    assertEquals(expected.get("equal").asBoolean(), found.isEmpty(), name);
    assertEquals(
        expected.get("cause").textValue(), found.flatMap(Difference::cause).orElse(null), name);
    assertEquals(expected.get("count").asInt(), values.map(DifferingValues::count).orElse(0), name);
    values.ifPresent(
        differing -> {
          assertEquals(
              expected.get("index").toString(),
              differing.index().toString().replace(" ", ""),
              name);
          assertEquals(error(expected.get("absolute")), differing.absolute(), name);
          assertEquals(error(expected.get("relative")), differing.relative(), name);
          assertEquals(
              expected.get("ulp").toString(), String.valueOf(differing.ulp().orElse(null)), name);
        });
    if (INDArrays.canHold(a)) {
      Runnable assertion = () -> assertMatches(B, name, INDArrays.fromTensor(a), tolerance);
      found.ifPresentOrElse(
          difference -> Vectors.assertRefused(difference.toString(), assertion::run), assertion);
    }
  }

  private static OptionalDouble error(JsonNode stated) {
    return stated.isNull()
        ? OptionalDouble.empty()
        : OptionalDouble.of(stated.isNumber() ? stated.asDouble() : Double.POSITIVE_INFINITY);
  }

  @Test
  void aReportListsEveryDifference() throws IOException {
    Path path = folder.resolve("fixture");
    INDArray square = Nd4j.createFromArray(new float[][] {{1, 2}, {4, 3}});
    INDArrays.write(path, Map.of("w", square, "b", square));
    var error =
        assertThrows(
            AssertionError.class,
            () -> assertMatches(path, new TreeMap<>(Map.of("w", square.transpose(), "x", square))));
    assertEquals(
        List.of(
            "the actual values against those in " + path + ":",
            "  tensor 'w': 2 of 4 values differ, first at [0, 1]: 4.0 against 2.0; largest"
                + " errors: absolute 2, relative 1, ULP 8,388,608; likely cause: transposed",
            "  tensor 'x': not in the file",
            "  tensor 'b': only in the file"),
        error.getMessage().lines().toList());

    INDArrays.write(path, Map.of("", square));
    assertMatches(path, "any name", square);
  }

  @Test
  void halvesRoundToTheNearestAndTiesToEven() {
    for (int bits = 0; bits < 0x7C00; bits++) {
      double value = Halves.fromBits(bits);
      double tie = (value + Math.min(Halves.fromBits(bits + 1), 65536)) / 2;
      assertEquals(bits | 0x8000, Halves.toBits(-value));
      assertEquals(bits + bits % 2, Halves.toBits(tie));
      assertEquals(bits + 1, Halves.toBits(Math.nextUp(tie)));
    }
  }

  @ParameterizedTest
  @ValueSource(
      strings = {
        "[]",
        "{'x':{'dtype':'U8','shape':[4],'data_offsets':[0,4]}",
        "{'x':{'dtype':'U8','shape':[3],'data_offsets':[0,3]}}",
        "{'x':{'dtype':'U8','shape':[5],'data_offsets':[0,5]}}",
        "{'x':{'dtype':'U8','shape':[3],'data_offsets':[1,4]}}",
        "{'x':{'dtype':'U8','shape':[-2,-2],'data_offsets':[0,4]}}",
        "{'x':{'dtype':'U8','shape':[4.5],'data_offsets':[0,4]}}",
        "{'x':{'dtype':'U8','shape':[4294967296,4294967297],'data_offsets':[0,4]}}",
        "{'x':{'dtype':'F32','data_offsets':[0,4]}}",
        "{'x':{'dtype':'F4','shape':[8],'data_offsets':[0,4]}}",
        "{'x':{'dtype':'BOOL','shape':[4],'data_offsets':[0,4]}}",
        "{'x':{},'x':{'dtype':'U8','shape':[4],'data_offsets':[0,4]}}"
      })
  void aHeaderThatDoesNotFitFourBytesIsRefused(String header) throws IOException {
    var bytes = ByteBuffer.allocate(12 + header.length()).order(LITTLE_ENDIAN);
    bytes.putLong(header.length()).put(header.replace('\'', '"').getBytes(UTF_8)).putInt(2);
    Path path = Files.write(folder.resolve("bad"), bytes.array());
    assertTrue(
        assertThrows(IOException.class, () -> Safetensors.read(path))
            .getMessage()
            .startsWith(path.toString()));
  }
}
