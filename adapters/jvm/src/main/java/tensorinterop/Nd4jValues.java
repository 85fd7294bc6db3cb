package tensorinterop;

import java.nio.FloatBuffer;
import java.util.Arrays;
import java.util.List;
import org.nd4j.linalg.api.buffer.DataType;
import org.nd4j.linalg.api.ndarray.INDArray;
import org.nd4j.linalg.dataset.api.MultiDataSet;

/** The values that training on a batch would see: ND4J itself copies them to row-major floats. */
final class Nd4jValues implements AutoCloseable {
  private final List<Column> columns;
  private final ReusedArray planes = new ReusedArray();
  private final ReusedArray policy = new ReusedArray();
  private final ReusedArray scalars = new ReusedArray();
  private long records;

  Nd4jValues(List<Column> columns) {
    this.columns = columns;
  }

  /**
   * Those of the dataset's next batch, valid until the next call.
   *
   * @param policyMask the one that it must have, since no digest covers it
   */
  RecordView of(MultiDataSet data, float[] policyMask, List<ExtraColumn> extras) {
    int rows = policyMask.length;
    if (data.numFeatureArrays() != 1
        || data.numLabelsArrays() != 2
        || data.getFeaturesMaskArrays() != null
        || data.getLabelsMaskArrays() != null && data.getLabelsMaskArrays().length != 2) {
      throw new IllegalArgumentException("expected one input without a mask, and two labels");
    }
    var view =
        new RecordView(
            floats(data.getFeatures(0), columns.get(0).batchShape(rows), planes),
            floats(data.getLabels(0), columns.get(1).batchShape(rows), policy),
            column(data.getLabels(1), rows),
            column(data.getLabelsMaskArray(1), rows),
            extras);
    float[] found = column(data.getLabelsMaskArray(0), rows);
    for (int row = 0; row < rows; row++) {
      if (found[row] != policyMask[row]) {
        throw new InexactValueException(
            "policy", records + row, "its mask is " + found[row] + ", not " + policyMask[row]);
      }
    }
    records += rows;
    return view;
  }

  /** A mask that is absent means ones. */
  private float[] column(INDArray array, int rows) {
    if (array != null) {
      return RecordView.array(floats(array, new long[] {rows, 1}, scalars));
    }
    var ones = new float[rows];
    Arrays.fill(ones, 1);
    return ones;
  }

  private static FloatBuffer floats(INDArray array, long[] shape, ReusedArray into) {
    DataType type = array.dataType();
    if (!Arrays.equals(array.shape(), shape) || type != DataType.FLOAT && type != DataType.UINT8) {
      throw new IllegalArgumentException(
          "expected FLOAT or UINT8 %s, found %s %s"
              .formatted(Arrays.toString(shape), type, Arrays.toString(array.shape())));
    }
    // Assigning goes by the strides, so the copy is row-major whatever the order of the source.
    return into.withShape(shape).assign(array).data().asNioFloat();
  }

  @Override
  public void close() {
    planes.close();
    policy.close();
    scalars.close();
  }
}
