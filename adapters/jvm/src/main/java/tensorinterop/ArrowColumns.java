package tensorinterop;

import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.node.ObjectNode;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.stream.IntStream;
import org.apache.arrow.memory.ArrowBuf;
import org.apache.arrow.vector.FieldVector;
import org.apache.arrow.vector.VariableWidthFieldVector;
import org.apache.arrow.vector.complex.FixedSizeListVector;
import org.apache.arrow.vector.types.FloatingPointPrecision;
import org.apache.arrow.vector.types.pojo.ArrowType;
import org.apache.arrow.vector.types.pojo.Field;
import org.apache.arrow.vector.types.pojo.FieldType;
import org.apache.arrow.vector.types.pojo.Schema;

/** Maps columns to Arrow's fields and back, and copies rows out of its vectors. */
final class ArrowColumns {
  private static final String EXTENSION = "ARROW:extension:metadata";

  private ArrowColumns() {}

  /** Every column but the checksums. */
  static List<Column> describe(Schema schema) throws IOException {
    var columns = new ArrayList<Column>();
    for (Field field : schema.getFields()) {
      if (!field.getName().equals(Checksums.COLUMN)) {
        columns.add(describe(field));
      }
    }
    return List.copyOf(columns);
  }

  /** Arrow Java shows a fixed-shape tensor as a fixed-size list, with the shape in metadata. */
  static Column describe(Field field) throws IOException {
    if (!(field.getType() instanceof ArrowType.FixedSizeList list)) {
      return new Column(field.getName(), dtype(field), List.of());
    }
    String extension = field.getMetadata().getOrDefault(EXTENSION, "{}");
    JsonNode tensor = Json.parse(extension);
    List<Integer> shape = Json.shape(tensor);
    var column = new Column(field.getName(), dtype(item(field)), shape);
    column.requireWithinLimits();
    if (shape.isEmpty() || column.declaredSize() != list.getListSize() || isPermuted(tensor)) {
      throw new IOException(field.getName() + " is not a row-major fixed-shape tensor");
    }
    return column;
  }

  /** What a list holds. */
  static Field item(Field list) throws IOException {
    if (list.getChildren().size() != 1) {
      throw new IOException("expected a list of one type, found the column " + list.getName());
    }
    return list.getChildren().get(0);
  }

  private static boolean isPermuted(JsonNode tensor) {
    JsonNode axes = tensor.path("permutation");
    return IntStream.range(0, axes.size()).anyMatch(axis -> axes.path(axis).asInt() != axis);
  }

  static DType dtype(Field field) throws IOException {
    ArrowType type = field.getType();
    if (type instanceof ArrowType.Int integer) {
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
      default ->
          throw new IOException(
              "expected numbers, booleans or text, found the column %s: %s"
                  .formatted(field.getName(), type));
    };
  }

  static Field field(Column column) {
    ArrowType type = type(column.dtype());
    if (column.isScalar()) {
      return Field.nullable(column.name(), type);
    }
    ObjectNode extension = Json.MAPPER.createObjectNode().putPOJO("shape", column.shape());
    if (column.name().equals("planes")) {
      extension.putPOJO("dim_names", List.of("C", "H", "W"));
    }
    var metadata =
        Map.of("ARROW:extension:name", "arrow.fixed_shape_tensor", EXTENSION, extension.toString());
    var tensor = new FieldType(false, new ArrowType.FixedSizeList(column.size()), null, metadata);
    return new Field(column.name(), tensor, List.of(Field.nullable("item", type)));
  }

  private static ArrowType type(DType dtype) {
    return switch (dtype) {
      case BOOL -> ArrowType.Bool.INSTANCE;
      case INT8, INT16, INT32, INT64 -> new ArrowType.Int(dtype.bits(), true);
      case UINT8, UINT16, UINT32, UINT64 -> new ArrowType.Int(dtype.bits(), false);
      case FLOAT16 -> new ArrowType.FloatingPoint(FloatingPointPrecision.HALF);
      case FLOAT32 -> new ArrowType.FloatingPoint(FloatingPointPrecision.SINGLE);
      case FLOAT64 -> new ArrowType.FloatingPoint(FloatingPointPrecision.DOUBLE);
      case STRING -> ArrowType.Utf8.INSTANCE;
      case BINARY -> ArrowType.Binary.INSTANCE;
    };
  }

  /** Fills {@code into} from the {@code start}-th value of a float32 column on. */
  static void floats(FieldVector vector, long start, float[] into) {
    words(vector, start, into.length).asFloatBuffer().get(into);
  }

  /** A view of so many values of a float32 column. */
  static ByteBuffer words(FieldVector vector, long start, int count) {
    return data(vector)
        .nioBuffer(start * Float.BYTES, count * Float.BYTES)
        .order(ByteOrder.LITTLE_ENDIAN);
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
    ArrowBuf data = data(vector);
    if (column.dtype() != DType.BOOL) {
      return bytes(data, (long) row * column.byteSize(), column.byteSize());
    }
    var packed = new byte[column.byteSize()];
    for (int i = 0, size = column.size(); i < size; i++) {
      long bit = (long) row * size + i;
      Bits.or(packed, i, data.getByte(bit / 8) >> (bit % 8) & 1);
    }
    return packed;
  }

  /** The numbers of a column of scalars or tensors. */
  static ArrowBuf data(FieldVector vector) {
    return (vector instanceof FixedSizeListVector tensors ? tensors.getDataVector() : vector)
        .getDataBuffer();
  }

  static byte[] bytes(ArrowBuf data, long start, int length) {
    var bytes = new byte[length];
    data.getBytes(start, bytes);
    return bytes;
  }
}
