package tensorinterop;

import java.io.IOException;
import java.util.List;
import org.nd4j.linalg.api.buffer.DataType;
import org.nd4j.linalg.api.ndarray.INDArray;
import org.nd4j.linalg.dataset.MultiDataSet;

/**
 * A {@link Loader}'s batches for {@code ComputationGraph.fit}. The input is the planes [n,C,H,W],
 * and the labels are the policy [n,A] and the outcome [n,1]. The outcome's mask [n,1] is 0 where it
 * is unknown. The policy has such a mask if the records have weights for it.
 *
 * <p>DL4J refuses a policy mask on a batch of one record. So that has none, or if its policy is no
 * label, a second row that is wholly masked.
 *
 * <p>A batch stays valid while anything refers to it or to a view of its arrays.
 */
@SuppressWarnings("serial")
public final class RecordIterator extends LoaderIterator {
  /** A batch with a row for each record, and what DL4J's class has no room for. */
  record WithExtras(MultiDataSet data, List<ExtraColumn> extras) {}

  private final boolean masksPolicy;

  /** The caller still closes the loader. */
  public RecordIterator(Loader loader) {
    super(loader);
    loader.requireRecords();
    if (!loader.roles().equals(loader.layout().roles())) {
      throw new IllegalArgumentException("for some of the targets, use an ExampleIterator");
    }
    masksPolicy = TrainingValues.hasPolicyWeight(loader.columns());
  }

  @Override
  MultiDataSet read(int size) {
    return MultiDataSets.withoutLoneMask(readWithExtras(size).data());
  }

  WithExtras readWithExtras(int size) {
    return loop().next(size, RecordFeed.class, this::make);
  }

  private WithExtras make(RecordFeed feed, Epoch epoch, long position, int rows)
      throws IOException {
    INDArray planes = pool.take(DataType.FLOAT, loader.columns().get(0).batchShape(rows));
    INDArray policy = pool.take(DataType.FLOAT, loader.columns().get(1).batchShape(rows));
    var sink = new FloatSink(planes.data().asNio());
    Batch details = feed.into(sink, policy.data().asNioFloat(), epoch, position, rows);
    INDArray policyMask = masksPolicy ? column(details.policyMask()) : null;
    var data =
        new MultiDataSet(
            new INDArray[] {planes},
            new INDArray[] {policy, column(details.outcome())},
            null,
            new INDArray[] {policyMask, column(details.outcomeMask())});
    return new WithExtras(data, details.extras());
  }

  private INDArray column(float[] values) {
    INDArray column = pool.take(DataType.FLOAT, values.length, 1);
    column.data().asNioFloat().put(values);
    return column;
  }
}
