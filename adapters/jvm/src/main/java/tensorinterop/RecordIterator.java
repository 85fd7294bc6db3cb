package tensorinterop;

import org.nd4j.linalg.api.buffer.DataType;
import org.nd4j.linalg.api.ndarray.INDArray;
import org.nd4j.linalg.dataset.MultiDataSet;

/**
 * A {@link Loader}'s batches for {@code ComputationGraph.fit}. The input is the planes [n,C,H,W],
 * and the labels are the policy [n,A] and the outcome [n,1]. The outcome's mask [n,1] is 0 where it
 * is unknown.
 *
 * <p>A batch stays valid while anything refers to it or to a view of its arrays.
 */
@SuppressWarnings("serial")
public final class RecordIterator extends BatchIterator {
  private final Loader loader;
  private Loader.Loop loop;

  /** The caller still closes the loader. */
  public RecordIterator(Loader loader) {
    super(loader.batchSize());
    this.loader = loader;
  }

  private Loader.Loop loop() {
    if (loop == null) {
      loop = loader.loop();
    }
    return loop;
  }

  @Override
  public boolean hasNext() {
    return loop().hasNext();
  }

  /** Starts the next epoch, or this one again if it has batches left. */
  @Override
  public void reset() {
    loop = null;
  }

  @Override
  MultiDataSet read(int size) {
    int rows = loop().nextSize(size);
    INDArray planes = pool.take(DataType.FLOAT, loader.columns().get(0).batchShape(rows));
    INDArray policy = pool.take(DataType.FLOAT, loader.columns().get(1).batchShape(rows));
    var sink = new FloatSink(planes.data().asNio());
    Epoch.Details details = loop.next(rows, sink, policy.data().asNioFloat());
    // The policy gets no mask: DL4J takes one of shape [1,1] for a mask per output, and refuses it.
    return new MultiDataSet(
        new INDArray[] {planes},
        new INDArray[] {policy, column(details.outcome())},
        null,
        new INDArray[] {null, column(details.outcomeMask())});
  }

  private INDArray column(float[] values) {
    INDArray column = pool.take(DataType.FLOAT, values.length, 1);
    column.data().asNioFloat().put(values);
    return column;
  }
}
