package tensorinterop;

import static java.nio.ByteOrder.LITTLE_ENDIAN;

import java.lang.invoke.MethodHandles;
import java.lang.invoke.VarHandle;
import java.util.stream.IntStream;

/** Stored numbers as the float32 or int64 that a trainer takes. */
final class Widening {
  private static final VarHandle INTS =
      MethodHandles.byteArrayViewVarHandle(int[].class, LITTLE_ENDIAN);
  private static final VarHandle LONGS =
      MethodHandles.byteArrayViewVarHandle(long[].class, LITTLE_ENDIAN);
  private static final int[] BYTES =
      IntStream.range(0, 256).map(value -> Float.floatToRawIntBits(value)).toArray();

  private Widening() {}

  /** Joins the rows of a column. */
  static Tensor of(Column column, byte[][] rows, ElementType type) {
    Tensor tensor = Tensor.zeros(type, column.batchShape(rows.length));
    int size = column.size();
    byte[] out = tensor.bytes().array();
    for (int row = 0; row < rows.length; row++) {
      put(column.dtype(), rows[row], size, type, out, row * size * type.bytes());
    }
    return tensor;
  }

  /** Of a tensor from {@link Tensor#zeros}. It is returned itself if it has that type. */
  static Tensor of(Tensor tensor, ElementType type) {
    if (tensor.type() == type) {
      return tensor;
    }
    Tensor wide = Tensor.zeros(type, tensor.shape());
    DType stored =
        tensor.type() == ElementType.BOOL ? DType.UINT8 : DType.valueOf(tensor.type().name());
    put(stored, tensor.bytes().array(), tensor.size(), type, wide.bytes().array(), 0);
    return wide;
  }

  private static void put(
      DType stored, byte[] values, int count, ElementType type, byte[] out, int at) {
    if (stored == DType.FLOAT32 || type == ElementType.INT64 && stored.bits() == Long.SIZE) {
      System.arraycopy(values, 0, out, at, count * type.bytes());
    } else if (type == ElementType.INT64) {
      for (int i = 0; i < count; i++) {
        LONGS.set(out, at + i * Long.BYTES, stored.integerAt(values, i));
      }
    } else if (stored == DType.UINT8) {
      for (int i = 0; i < count; i++) {
        INTS.set(out, at + i * Float.BYTES, BYTES[values[i] & 0xFF]);
      }
    } else {
      for (int i = 0; i < count; i++) {
        INTS.set(out, at + i * Float.BYTES, floatBits(stored, values, i));
      }
    }
  }

  private static int floatBits(DType stored, byte[] values, int index) {
    return switch (stored) {
      case BOOL -> BYTES[Bits.get(values, index)];
      case FLOAT16 -> halfBits((int) DType.UINT16.integerAt(values, index));
      case FLOAT64 ->
          Float.floatToRawIntBits(
              (float) Double.longBitsToDouble((long) LONGS.get(values, index * Long.BYTES)));
      case UINT64 ->
          Float.floatToRawIntBits(
              ElementType.UINT64.toInteger(stored.integerAt(values, index)).floatValue());
      default -> Float.floatToRawIntBits(stored.integerAt(values, index));
    };
  }

  /** A NaN keeps its payload. */
  private static int halfBits(int half) {
    return (half & 0x7C00) == 0x7C00
        ? (half & 0x8000) << 16 | 0x7F800000 | (half & 0x3FF) << 13
        : Float.floatToRawIntBits((float) Halves.fromBits(half));
  }
}
