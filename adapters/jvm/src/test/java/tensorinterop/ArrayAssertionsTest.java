package tensorinterop;

import static org.junit.jupiter.api.Assertions.assertEquals;

import java.io.IOException;
import java.nio.file.Path;
import java.util.List;
import java.util.Map;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

class ArrayAssertionsTest {
  @TempDir Path folder;

  @Test
  void plainArraysMatchOneTensorOfAFixture() throws IOException {
    Path fixture = folder.resolve("f.safetensors");
    float[] flat = {1, 2, 3, 4, 5, 6};
    Safetensors.write(fixture, Map.of("w", Tensor.of(flat, 2, 3), "b", Tensor.of(flat, 6)));
    ArrayAssertions.assertMatches(fixture, "w", flat);
    ArrayAssertions.assertMatches(fixture, "w", new float[][] {{1, 2, 3}, {4, 5, 6}});
    Vectors.assertRefused(
        "tensor 'w': shape [3,2] against [2,3]; likely cause: transposed",
        () -> ArrayAssertions.assertMatches(fixture, "w", new float[][] {{1, 4}, {2, 5}, {3, 6}}));
    Vectors.assertRefused(
        "ragged", () -> ArrayAssertions.assertMatches(fixture, "w", new float[][] {{1}, {}}));
  }

  @Test
  void numbersAreSpelledAsInPython() {
    assertEquals(
        List.of("0", "0.5", "100", "1.23e+03", "1e-07", "inf"),
        Stream.of(0.0, 0.5, 100.0, 1234.0, 1e-7, 1 / 0.0).map(NumberText::brief).toList());
    assertEquals(
        List.of("-0.0", "4.0", "0.1", "1e-05", "nan"),
        Stream.of(-0f, 4f, 0.1f, 1e-5f, Float.NaN)
            .map(value -> NumberText.shortest(value, ElementType.FLOAT32))
            .toList());
  }
}
