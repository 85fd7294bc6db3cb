package tensorinterop;

import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertFalse;
import static org.junit.jupiter.api.Assertions.assertTrue;

import java.io.IOException;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.Iterator;
import java.util.List;
import java.util.Map;
import java.util.concurrent.CopyOnWriteArrayList;
import org.deeplearning4j.datasets.iterator.EarlyTerminationMultiDataSetIterator;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;
import org.nd4j.evaluation.IEvaluation;
import org.nd4j.evaluation.regression.RegressionEvaluation;
import org.nd4j.linalg.dataset.AsyncMultiDataSetIterator;

/** Which epoch each loop gets. The records' outcomes are their numbers, three to a batch. */
class LoopsTest {
  private static final int BATCHES = 4;

  private final List<String> seen = new CopyOnWriteArrayList<>();
  private Path path;
  private Loader loader;
  private RecordIterator iterator;

  @BeforeEach
  void open(@TempDir Path folder) throws IOException {
    path = folder.resolve("g.arrow");
    var columns =
        List.of(
            Column.of("planes", DType.BOOL, 2, 3, 5),
            Column.of("policy", DType.FLOAT32, 3),
            Column.of("outcome", DType.FLOAT32));
    try (var writer = RecordWriter.create(path, columns, Encoding.RAW)) {
      for (int record = 0; record < 3 * BATCHES; record++) {
        writer.add(new float[30], new float[] {1, 0, 0}, record);
      }
      writer.finish();
    }
    loader = Loader.builder(path).batchSize(3).open();
    iterator = new RecordIterator(loader);
    iterator.setPreProcessor(
        batch -> seen.add(Arrays.toString(batch.getLabels(1).data().asFloat())));
  }

  @AfterEach
  void close() throws IOException {
    loader.close();
  }

  private static List<String> take(Iterable<Batch> batches, int count) {
    var taken = new ArrayList<String>();
    for (Iterator<Batch> loop = batches.iterator(); taken.size() < count && loop.hasNext(); ) {
      taken.add(Arrays.toString(loop.next().outcome()));
    }
    return taken;
  }

  /** The first batches of each of these epochs, from a loader of their own. */
  private List<String> epochs(int count, int... numbers) throws IOException {
    var batches = new ArrayList<String>();
    try (Loader fresh = Loader.builder(path).batchSize(3).open()) {
      for (int number : numbers) {
        fresh.setEpoch(number);
        batches.addAll(take(fresh, count));
      }
    }
    return batches;
  }

  @ParameterizedTest
  @ValueSource(ints = {1, BATCHES, BATCHES + 1})
  void eachLoopIsTheNextEpochWhereverTheLastStopped(int count) throws IOException {
    for (int epoch = 0; epoch < 3; epoch++) {
      assertTrue(loader.iterator().hasNext()); // A loop that takes nothing costs no epoch.
      assertEquals(epochs(count, epoch), take(loader, count));
    }
  }

  @Test
  void anEpochThatIsSetDuringALoopIsTheNextLoops() throws IOException {
    loader.forEach(batch -> loader.setEpoch(7));
    assertEquals(epochs(1, 7), take(loader, 1));
    assertEquals(7, loader.epoch());
    loader.setEpoch(7);
    assertEquals(epochs(1, 7), take(loader, 1));
  }

  @Test
  void aResumedPlaceOutlastsALoopThatTakesNothing() throws IOException {
    assertTrue(iterator.hasNext());
    loader.resume(5, 3);
    assertTrue(loader.iterator().hasNext());
    Dl4jExportTest.policyValueNet().fit(iterator, 2);
    assertEquals(epochs(BATCHES, 5, 6).subList(3, 2 * BATCHES), seen);

    loader.resume(5, BATCHES);
    assertFalse(loader.iterator().hasNext());
    assertEquals(epochs(1, 6), take(loader, 1));
  }

  @Test
  void fitAndEvaluateTakeAnEpochEach() throws IOException {
    var net = Dl4jExportTest.policyValueNet();
    net.fit(iterator, 2);
    net.evaluate(iterator, Map.of(1, new IEvaluation<?>[] {new RegressionEvaluation()}));
    iterator.reset();
    iterator.reset();
    net.fit(iterator);
    assertEquals(epochs(BATCHES, 0, 1, 2, 3), seen);
  }

  @Test
  void epochsThatDl4jCutsShortDiffer() throws IOException {
    Dl4jExportTest.policyValueNet().fit(new EarlyTerminationMultiDataSetIterator(iterator, 2), 3);
    assertEquals(epochs(2, 0, 1, 2), seen);
  }

  @Test
  void dl4jsPrefetcherSkipsNoEpoch() throws IOException {
    var prefetched = new AsyncMultiDataSetIterator(iterator);
    Dl4jExportTest.policyValueNet().fit(prefetched, 3);
    prefetched.shutdown();
    assertEquals(epochs(BATCHES, 0, 1, 2), seen);
  }

  /** The prefetcher's {@code reset()} interrupts its thread, which may be reading. */
  @Test
  void anInterruptDoesNotBreakALoop() throws IOException {
    Thread.currentThread().interrupt();
    List<String> taken;
    try {
      taken = take(loader, BATCHES);
    } finally {
      assertTrue(Thread.interrupted());
    }
    assertEquals(epochs(BATCHES, 0), taken);
  }
}
