package tensorinterop;

import java.io.IOException;
import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import java.util.ArrayList;
import java.util.List;
import org.apache.arrow.memory.ArrowBuf;
import org.apache.arrow.vector.FieldVector;
import org.apache.arrow.vector.VariableWidthFieldVector;
import org.apache.arrow.vector.complex.FixedSizeListVector;
import org.apache.arrow.vector.types.pojo.ArrowType;
import org.apache.arrow.vector.types.pojo.Field;
import org.apache.arrow.vector.types.pojo.Schema;

/** Copies rows out of Arrow vectors. */
final class ArrowColumns {
  /** The eight bits of every byte, as floats. */
  private static final float[] UNPACKED = new float[256 * 8];

  static {
    for (int i = 0; i < UNPACKED.length; i++) {
      UNPACKED[i] = (i / 8) >> (i % 8) & 1;
    }
  }

  private ArrowColumns() {}

  /** Every column but the checksums. */
  static List<Column> describe(Schema schema) throws IOException {
    var columns = new ArrayList<Column>();
    for (Field field : schema.getFields()) {
      if (!field.getName().equals("crc32c")) {
        columns.add(describe(field));
      }
    }
    return List.copyOf(columns);
  }

  /** Arrow Java shows a fixed-shape tensor as a fixed-size list, with the shape in metadata. */
  private static Column describe(Field field) throws IOException {
    if (!(field.getType() instanceof ArrowType.FixedSizeList list)) {
      return new Column(field.getName(), dtype(field), List.of());
    }
    String extension = field.getMetadata().getOrDefault("ARROW:extension:metadata", "{}");
    List<Integer> shape = Json.shape(Json.MAPPER.readTree(extension));
    var column = new Column(field.getName(), dtype(field.getChildren().get(0)), shape);
    if (shape.isEmpty() || column.size() != list.getListSize()) {
      throw new IOException(field.getName() + " is not a fixed-shape tensor");
    }
    return column;
  }

  private static DType dtype(Field field) throws IOException {
    ArrowType type = field.getType();
    if (type instanceof ArrowType.Int integer && field.getDictionary() == null) {
      return DType.parse((integer.getIsSigned() ? "int" : "uint") + integer.getBitWidth());
    }
    if (type instanceof ArrowType.FloatingPoint real) {
      return switch (real.getPrecision()) {
        case HALF -> DType.FLOAT16;
        case SINGLE -> DType.FLOAT32;
        case DOUBLE -> DType.FLOAT64;
      };
    }
    return switch (type.getTypeID()) {
      case Bool -> DType.BOOL;
      case Utf8 -> DType.STRING;
      case Binary -> DType.BINARY;
      default -> throw new IOException("records cannot hold the column " + field);
    };
  }

  /**
   * Rows of a bool, uint8 or float32 column as floats. Nulls are left as they are stored.
   *
   * @param first a multiple of 8, so that the rows start on a byte
   */
  static float[] floats(FieldVector vector, Column column, int first, int rows) {
    ArrowBuf data = values(vector).getDataBuffer();
    long start = (long) first * column.size();
    var floats = new float[Math.multiplyExact(rows, column.size())];
    switch (column.dtype()) {
      case BOOL -> {
        byte[] bits = bytes(data, start / 8, (floats.length + 7) / 8);
        for (int i = 0; i < bits.length; i++) {
          if (bits[i] != 0) {
            int count = Math.min(8, floats.length - 8 * i);
            System.arraycopy(UNPACKED, 8 * Byte.toUnsignedInt(bits[i]), floats, 8 * i, count);
          }
        }
      }
      case UINT8 -> {
        byte[] bytes = bytes(data, start, floats.length);
        for (int i = 0; i < floats.length; i++) {
          floats[i] = Byte.toUnsignedInt(bytes[i]);
        }
      }
      default ->
          ByteBuffer.wrap(bytes(data, start * Float.BYTES, floats.length * Float.BYTES))
              .order(ByteOrder.LITTLE_ENDIAN)
              .asFloatBuffer()
              .get(floats);
    }
    return floats;
  }

  static ExtraColumn extra(FieldVector vector, Column column, int first, int rows) {
    var values = new byte[rows][];
    for (int row = 0; row < rows; row++) {
      values[row] = vector.isNull(first + row) ? null : value(vector, column, first + row);
    }
    return new ExtraColumn(column, values);
  }

  private static byte[] value(FieldVector vector, Column column, int row) {
    if (vector instanceof VariableWidthFieldVector text) {
      return text.get(row);
    }
    ArrowBuf data = values(vector).getDataBuffer();
    if (column.dtype() != DType.BOOL) {
      return bytes(data, (long) row * column.byteSize(), column.byteSize());
    }
    var packed = new byte[column.byteSize()];
    for (int i = 0, size = column.size(); i < size; i++) {
      long bit = (long) row * size + i;
      packed[i / 8] |= (byte) ((data.getByte(bit / 8) >> (bit % 8) & 1) << (i % 8));
    }
    return packed;
  }

  static boolean hasNullTensors(FieldVector vector) {
    return vector instanceof FixedSizeListVector
        && vector.getNullCount() + values(vector).getNullCount() > 0;
  }

  private static FieldVector values(FieldVector vector) {
    return vector instanceof FixedSizeListVector tensors ? tensors.getDataVector() : vector;
  }

  private static byte[] bytes(ArrowBuf data, long start, int length) {
    var bytes = new byte[length];
    data.getBytes(start, bytes);
    return bytes;
  }
}
