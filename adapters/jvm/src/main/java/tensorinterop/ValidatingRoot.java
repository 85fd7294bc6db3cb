package tensorinterop;

import java.util.List;
import org.apache.arrow.vector.BaseFixedWidthVector;
import org.apache.arrow.vector.BaseVariableWidthVector;
import org.apache.arrow.vector.FieldVector;
import org.apache.arrow.vector.VectorSchemaRoot;
import org.apache.arrow.vector.complex.FixedSizeListVector;
import org.apache.arrow.vector.complex.ListVector;
import org.apache.arrow.vector.types.pojo.Schema;
import org.apache.arrow.vector.util.ValueVectorUtility;

/** A batch that refuses a column shorter than it claims, which Arrow would fill up with zeros. */
final class ValidatingRoot extends VectorSchemaRoot {
  ValidatingRoot(Schema schema, List<FieldVector> vectors) {
    super(schema, vectors, 0);
  }

  @Override
  public void setRowCount(int rows) {
    for (FieldVector vector : getFieldVectors()) {
      if (vector.getValueCount() != rows || !holds(vector, rows)) {
        throw new IllegalArgumentException(vector.getName() + " does not have " + rows + " rows");
      }
    }
    super.setRowCount(rows);
  }

  private static boolean holds(FieldVector vector, long count) {
    if (count == 0) {
      return true;
    }
    if (count < 0 || count > vector.getValueCount()) {
      return false;
    }
    if (vector instanceof FixedSizeListVector tensors) {
      return holds(tensors.getDataVector(), count * tensors.getListSize());
    }
    if (vector instanceof ListVector lists) {
      return holds(lists.getDataVector(), lists.getElementEndIndex((int) count - 1));
    }
    if (vector instanceof BaseVariableWidthVector) {
      ValueVectorUtility.validateFull(vector);
    }
    return !(vector instanceof BaseFixedWidthVector) || count <= vector.getValueCapacity();
  }
}
