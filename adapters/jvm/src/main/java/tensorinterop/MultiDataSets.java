package tensorinterop;

import java.util.Arrays;
import java.util.List;
import java.util.Objects;
import java.util.stream.Stream;
import org.nd4j.linalg.api.buffer.DataType;
import org.nd4j.linalg.api.ndarray.INDArray;
import org.nd4j.linalg.dataset.MultiDataSet;
import org.nd4j.linalg.factory.Nd4j;

/** Copies batches into what {@code ComputationGraph.fit} takes. */
public final class MultiDataSets {
  private MultiDataSets() {}

  /** Planes as the input, policy and outcome as the labels, and a mask for each label. */
  public static MultiDataSet fromBatch(RecordBatch batch, List<Column> columns) {
    return withPlanes(array(batch.planes(), columns.get(0).batchShape(batch.size())), batch, columns);
  }

  /** With these planes in place of the batch's own. */
  static MultiDataSet withPlanes(INDArray planes, RecordBatch batch, List<Column> columns) {
    int rows = batch.size();
    long[] scalars = {rows, 1};
    return new MultiDataSet(
        new INDArray[] {planes},
        new INDArray[] {
          array(batch.policy(), columns.get(1).batchShape(rows)), array(batch.outcome(), scalars)
        },
        null,
        new INDArray[] {Nd4j.ones(DataType.FLOAT, scalars), array(batch.outcomeMask(), scalars)});
  }

  /** One bulk copy, where {@code Nd4j.create} would go element by element. */
  private static INDArray array(float[] values, long[] shape) {
    if (values.length != Arrays.stream(shape).reduce(1, Math::multiplyExact)) {
      throw new IllegalArgumentException(values.length + " values for " + Arrays.toString(shape));
    }
    INDArray array = Nd4j.createUninitialized(DataType.FLOAT, shape, 'c');
    array.data().asNioFloat().put(values);
    return array;
  }

  /** Closes a batch's arrays. That frees their memory now, and not after some later collection. */
  public static void release(org.nd4j.linalg.dataset.api.MultiDataSet data) {
    Stream.of(
            data.getFeatures(),
            data.getLabels(),
            data.getFeaturesMaskArrays(),
            data.getLabelsMaskArrays())
        .filter(Objects::nonNull)
        .flatMap(Arrays::stream)
        .filter(array -> array != null && array.closeable())
        .forEach(INDArray::close);
  }
}
