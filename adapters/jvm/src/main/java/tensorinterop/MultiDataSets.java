package tensorinterop;

import java.util.Arrays;
import java.util.List;
import java.util.Objects;
import java.util.stream.Stream;
import org.nd4j.linalg.api.buffer.DataType;
import org.nd4j.linalg.api.ndarray.INDArray;
import org.nd4j.linalg.dataset.MultiDataSet;
import org.nd4j.linalg.factory.Nd4j;

/** Copies batches to and from what {@code ComputationGraph.fit} takes. */
public final class MultiDataSets {
  private MultiDataSets() {}

  /** Planes as the input, policy and outcome as the labels, and a mask for each label. */
  public static MultiDataSet fromBatch(RecordBatch batch, List<Column> columns) {
    int rows = batch.size();
    long[] scalars = {rows, 1};
    return new MultiDataSet(
        new INDArray[] {array(batch.planes(), columns.get(0).batchShape(rows))},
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

  /**
   * The values that training on {@code data} would see.
   *
   * @param firstRecord the index of its first record in the dataset, for error messages
   */
  static RecordBatch toBatch(
      MultiDataSet data, List<Column> columns, List<ExtraColumn> extras, long firstRecord) {
    if (data.numFeatureArrays() != 1
        || data.numLabelsArrays() != 2
        || data.getFeaturesMaskArrays() != null) {
      throw new IllegalArgumentException("expected one input without a mask, and two labels");
    }
    long rows = data.getFeatures(0).size(0);
    long[] scalars = {rows, 1};
    float[] policyMask = mask(data, 0, scalars);
    for (int row = 0; row < rows; row++) {
      if (policyMask[row] != 1) {
        throw new InexactValueException(
            "policy", firstRecord + row, "masked by " + policyMask[row]);
      }
    }
    return new RecordBatch(
        floats(data.getFeatures(0), columns.get(0).batchShape(rows)),
        floats(data.getLabels(0), columns.get(1).batchShape(rows)),
        floats(data.getLabels(1), scalars),
        mask(data, 1, scalars),
        extras);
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

  private static float[] mask(MultiDataSet data, int label, long[] shape) {
    INDArray mask = data.getLabelsMaskArray(label);
    return floats(mask == null ? Nd4j.ones(DataType.FLOAT, shape) : mask, shape);
  }

  private static float[] floats(INDArray array, long[] shape) {
    DataType type = array.dataType();
    if (!Arrays.equals(array.shape(), shape) || type != DataType.FLOAT && type != DataType.UINT8) {
      throw new IllegalArgumentException(
          "expected FLOAT or UINT8 %s, found %s %s"
              .formatted(Arrays.toString(shape), type, Arrays.toString(array.shape())));
    }
    // Assigning goes by the strides, so the copy is row-major whatever the order of the source.
    try (INDArray rowMajor = Nd4j.createUninitialized(DataType.FLOAT, shape, 'c')) {
      var floats = new float[Math.toIntExact(array.length())];
      rowMajor.assign(array).data().asNioFloat().get(floats);
      return floats;
    }
  }
}
