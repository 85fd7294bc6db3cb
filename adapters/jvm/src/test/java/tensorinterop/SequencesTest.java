package tensorinterop;

import static org.junit.jupiter.api.Assertions.assertArrayEquals;
import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertFalse;
import static org.junit.jupiter.api.Assertions.assertNull;

import java.io.IOException;
import java.nio.file.Path;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.MethodSource;
import org.nd4j.linalg.dataset.MultiDataSet;

class SequencesTest {
  private static final Path FOLDER = Vectors.FOLDER.resolve("sequences");

  static List<String> names() {
    return Stream.of(FOLDER.toFile().list())
        .filter(name -> name.endsWith(".arrow"))
        .map(name -> name.replace(".arrow", ""))
        .toList();
  }

  @ParameterizedTest
  @MethodSource("names")
  void padsAsTheVectorsDo(String name) throws IOException {
    Map<String, Tensor> expected = Safetensors.read(FOLDER.resolve(name + ".safetensors"));
    try (var sequences = ArrowSequences.open(FOLDER.resolve(name + ".arrow"))) {
      for (int pass = 0; pass < 2; pass++, sequences.reset()) {
        Map<String, Tensor> padded = sequences.read(1000).tensors();
        assertEquals(expected.keySet(), padded.keySet());
        padded.forEach(
            (column, tensor) ->
                assertEquals(
                    Optional.empty(),
                    Difference.between(tensor, expected.get(column), Tolerance.EXACT),
                    column));
        assertNull(sequences.read(1));
      }
    }
  }

  @Test
  void eachBatchIsPaddedToItsOwnLongest() throws IOException {
    try (var sequences = ArrowSequences.open(FOLDER.resolve("align_end.arrow"))) {
      var iterator = new SequenceIterator(sequences, 2);
      MultiDataSet first = iterator.next();
      assertArrayEquals(
          new float[] {1, 1, 1, 0, 0}, first.getFeaturesMaskArray(0).getRow(1).toFloatVector());
      assertArrayEquals(
          new float[] {0, 0, 1, 0, 0}, first.getLabelsMaskArray(0).getRow(1).toFloatVector());
      MultiDataSet last = iterator.next();
      assertArrayEquals(new long[] {1, 2, 4}, last.getFeatures(0).shape());
      assertNull(last.getFeaturesMaskArrays());
      assertFalse(iterator.hasNext());
    }
  }

  @Test
  void recordsAreNoSequences() {
    Vectors.assertRefused(
        "expected sequences version 1 or 2, found records version 1",
        () -> ArrowSequences.open(Vectors.FOLDER.resolve("bool.arrow")));
  }
}
