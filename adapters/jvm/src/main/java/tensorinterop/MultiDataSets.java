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

  /**
   * Planes as the input, the {@linkplain RecordBatch#forTraining policy and outcome for training}
   * as the labels, and their masks. A batch of one record is as from {@link RecordIterator}.
   */
  public static MultiDataSet fromBatch(RecordBatch batch, List<Column> columns) {
    return withoutLoneMask(unchanged(batch.forTraining(), columns));
  }

  /** With the batch's values as they are. */
  static MultiDataSet unchanged(RecordBatch batch, List<Column> columns) {
    INDArray planes = array(batch.planes(), columns.get(0).batchShape(batch.size()));
    return withPlanes(planes, batch, columns);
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
        new INDArray[] {array(batch.policyMask(), scalars), array(batch.outcomeMask(), scalars)});
  }

  /**
   * DL4J's softmax loss takes a mask of shape [1,1] for a mask per output, and refuses it. So a
   * lone record loses a policy mask of 1, and with one of 0 gets a second, wholly masked row.
   */
  static MultiDataSet withoutLoneMask(MultiDataSet data) {
    INDArray mask = data.getLabelsMaskArray(0);
    if (mask == null || mask.length() > 1) {
      return data;
    }
    if (mask.getFloat(0) == 1) {
      data.setLabelsMaskArray(0, null);
      return data;
    }
    INDArray planes = data.getFeatures(0); // Repeating them keeps batch normalisation's statistics.
    return new MultiDataSet(
        new INDArray[] {Nd4j.concat(0, planes, planes)},
        withRowOfZeros(data.getLabels()),
        null,
        withRowOfZeros(data.getLabelsMaskArrays()));
  }

  private static INDArray[] withRowOfZeros(INDArray[] rows) {
    return Stream.of(rows)
        .map(row -> Nd4j.concat(0, row, Nd4j.zerosLike(row)))
        .toArray(INDArray[]::new);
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
