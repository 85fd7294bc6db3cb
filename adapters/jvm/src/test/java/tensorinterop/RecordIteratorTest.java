package tensorinterop;

import static org.junit.jupiter.api.Assertions.assertArrayEquals;
import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertThrows;
import static org.junit.jupiter.api.Assertions.assertTrue;

import java.io.IOException;
import java.nio.file.Path;
import java.util.NoSuchElementException;
import org.bytedeco.javacpp.Pointer;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.nd4j.linalg.api.ndarray.INDArray;
import org.nd4j.linalg.dataset.MultiDataSet;

class RecordIteratorTest {
  @TempDir Path folder;

  @Test
  void dl4jFitsOnItEvenWithALoneLastRecord() throws IOException {
    try (Loader loader = Loader.builder(Vectors.FOLDER.resolve("bool.arrow")).batchSize(2).open()) {
      Dl4jExportTest.assertLossFalls(new RecordIterator(loader));
      assertEquals(32, loader.epoch());
    }
  }

  @Test
  void givesTheLoadersBatchesToThePreProcessor() throws IOException {
    Path path = new Games(DType.UINT8, 2, 3).write(folder.resolve("g.arrow"), 0, 10);
    try (Loader plain = Loader.builder(path).batchSize(4).open();
        Loader loader = Loader.builder(path).batchSize(4).open()) {
      var iterator = new RecordIterator(loader);
      iterator.setPreProcessor(batch -> batch.getFeatures(0).muli(2));
      for (int epoch = 0; epoch < 2; epoch++, iterator.reset()) {
        for (Batch expected : plain) {
          MultiDataSet batch = iterator.next();
          assertArrayEquals(new long[] {expected.size(), 2, 3, 3}, batch.getFeatures(0).shape());
          assertArrayEquals(expected.planes(), floats(batch.getFeatures(0).div(2)));
          assertArrayEquals(expected.policy(), floats(batch.getLabels(0)));
          assertArrayEquals(expected.outcome(), floats(batch.getLabels(1)));
          assertArrayEquals(expected.outcomeMask(), floats(batch.getLabelsMaskArray(1)));
        }
        assertThrows(NoSuchElementException.class, iterator::next);
      }
    }
  }

  /** The batches total 2 GB. Nothing closes them, and a view of the first is kept throughout. */
  @Test
  void memoryStaysFlatOverTenThousandBatches() throws IOException {
    Path path = new Games(DType.BOOL, 18, 19).write(folder.resolve("g.arrow"), 0, 4200);
    INDArray kept;
    float[] expected;
    try (Loader loader = Loader.builder(path).batchSize(8).window(1).open()) {
      var iterator = new RecordIterator(loader);
      kept = iterator.next().getFeatures(0).slice(3);
      expected = floats(kept);
      long early = 0;
      for (int batches = 0; batches < 10_000; batches++) {
        if (!iterator.hasNext()) {
          iterator.reset();
        }
        iterator.next();
        early = batches < 2_000 ? Pointer.physicalBytes() : early;
      }
      long growth = Pointer.physicalBytes() - early;
      assertTrue(growth < 64 << 20, "it grew by " + growth + " bytes");
    }
    System.gc();
    assertArrayEquals(expected, floats(kept));
  }

  private static float[] floats(INDArray array) {
    return array.dup('c').data().asFloat();
  }
}
