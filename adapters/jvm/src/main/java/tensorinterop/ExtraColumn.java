package tensorinterop;

import static java.nio.charset.StandardCharsets.UTF_8;

import java.lang.reflect.Array;
import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import java.util.List;
import java.util.Optional;

/** One batch of a column other than planes, policy and outcome. */
public final class ExtraColumn {
  private final Column column;
  private final byte[][] rows;

  ExtraColumn(Column column, byte[][] rows) {
    this.column = column;
    this.rows = rows;
  }

  /**
   * A column to write, from a value for each record. A scalar is a {@code Boolean}, a {@code
   * Number}, a {@code String}, a {@code byte[]} or null. A tensor is a flat, row-major array.
   *
   * @throws IllegalArgumentException if the column's type cannot hold a value exactly
   */
  public static ExtraColumn of(Column column, List<?> values) {
    return new ExtraColumn(
        column, values.stream().map(value -> encode(column, value)).toArray(byte[][]::new));
  }

  private static byte[] encode(Column column, Object value) {
    if (value == null && column.isScalar()) {
      return null;
    }
    if (column.dtype() == DType.STRING
        && value instanceof String text
        && UTF_8.newEncoder().canEncode(text)) {
      return text.getBytes(UTF_8);
    }
    if (column.dtype() == DType.BINARY && value instanceof byte[] bytes) {
      return bytes.clone();
    }
    int size = column.size();
    boolean fits =
        column.isScalar()
            || value != null && value.getClass().isArray() && Array.getLength(value) == size;
    if (!fits || column.dtype().bits() == 0) {
      throw cannotHold(column, value);
    }
    ElementType type = ElementType.of(column.dtype());
    var bytes = new byte[column.byteSize()];
    for (int i = 0; i < size; i++) {
      Object number = column.isScalar() ? value : Array.get(value, i);
      long bits = type.exactBits(number).orElseThrow(() -> cannotHold(column, number));
      if (type == ElementType.BOOL) {
        Bits.or(bytes, i, (int) bits);
      } else {
        for (int k = 0; k < type.bytes(); k++) {
          bytes[i * type.bytes() + k] = (byte) (bits >> Byte.SIZE * k);
        }
      }
    }
    return bytes;
  }

  private static IllegalArgumentException cannotHold(Column column, Object value) {
    String found =
        value == null
            ? "null"
            : value.getClass().isArray()
                ? "an array of " + Array.getLength(value)
                : "the " + value.getClass().getSimpleName() + " " + value;
    return new IllegalArgumentException(
        "the column " + column + " cannot hold " + found + " exactly");
  }

  public Column column() {
    return column;
  }

  /**
   * A read-only view of one record's value, or nothing if it is null. Numbers are little-endian,
   * booleans are bits with the lowest first, and strings are UTF-8.
   */
  public Optional<ByteBuffer> get(int row) {
    return Optional.ofNullable(rows[row])
        .map(bytes -> ByteBuffer.wrap(bytes).asReadOnlyBuffer().order(ByteOrder.LITTLE_ENDIAN));
  }

  /** A copy of the numbers as [n, ...] in their own type, with 0 for a null. */
  public Tensor toTensor() {
    if (column.dtype().bits() == 0) {
      throw new IllegalStateException("a tensor holds numbers, not " + column + "; use get");
    }
    Tensor tensor = Tensor.zeros(ElementType.of(column.dtype()), column.batchShape(rows.length));
    ByteBuffer out = tensor.bytes();
    int size = column.size();
    for (int row = 0; row < rows.length; row++) {
      if (rows[row] != null && column.dtype() != DType.BOOL) {
        out.put(row * rows[row].length, rows[row]);
      } else if (rows[row] != null) {
        for (int i = 0; i < size; i++) {
          out.put(row * size + i, (byte) Bits.get(rows[row], i));
        }
      }
    }
    return tensor;
  }

  /** The values of a column of bool tensors, row after row. */
  boolean[] booleans() {
    int size = column.size();
    var values = new boolean[rows.length * size];
    for (int row = 0; row < rows.length; row++) {
      for (int i = 0; i < size; i++) {
        values[row * size + i] = Bits.get(rows[row], i) == 1;
      }
    }
    return values;
  }

  byte[] bytes(int row) {
    return rows[row];
  }

  int size() {
    return rows.length;
  }
}
