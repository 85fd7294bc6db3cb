package tensorinterop;

import java.lang.reflect.Array;
import java.nio.ByteBuffer;
import java.util.Arrays;
import java.util.Map;
import java.util.stream.LongStream;

/** Java's arrays as tensors. */
final class PlainArrays {
  private static final Map<Class<?>, ElementType> TYPES =
      Map.of(
          boolean.class, ElementType.BOOL,
          byte.class, ElementType.INT8,
          short.class, ElementType.INT16,
          int.class, ElementType.INT32,
          long.class, ElementType.INT64,
          float.class, ElementType.FLOAT32,
          double.class, ElementType.FLOAT64);

  private PlainArrays() {}

  /** A flat array of its size has the shape of {@code like}, and bytes are unsigned if its are. */
  static Tensor toTensor(Object array, Tensor like) {
    if (array instanceof Tensor tensor) {
      return tensor;
    }
    var axes = LongStream.builder();
    Class<?> item = array.getClass();
    for (Object inner = array; item.isArray(); item = item.getComponentType()) {
      int length = inner == null ? 0 : Array.getLength(inner);
      axes.add(length);
      inner = length == 0 ? null : Array.get(inner, 0);
    }
    if (!TYPES.containsKey(item)) {
      throw new IllegalArgumentException(
          "expected a Tensor or an array of primitive numbers, found " + array.getClass());
    }
    long[] shape = axes.build().toArray();
    boolean isUnsigned = item == byte.class && like.type() == ElementType.UINT8;
    boolean isFlat = shape.length == 1 && shape[0] == like.size();
    Tensor tensor =
        Tensor.zeros(isUnsigned ? like.type() : TYPES.get(item), isFlat ? like.shape() : shape);
    put(array, shape, 0, TYPES.get(item), tensor.bytes());
    return tensor;
  }

  private static void put(Object array, long[] shape, int axis, ElementType type, ByteBuffer out) {
    if (array == null || Array.getLength(array) != shape[axis]) {
      throw new IllegalArgumentException("the array is ragged; it starts as " + Arrays.toString(shape));
    }
    for (int i = 0; i < shape[axis]; i++) {
      if (axis + 1 < shape.length) {
        put(Array.get(array, i), shape, axis + 1, type, out);
      } else {
        put(Array.get(array, i), type, out);
      }
    }
  }

  private static void put(Object value, ElementType type, ByteBuffer out) {
    switch (type) {
      case BOOL -> out.put((byte) ((Boolean) value ? 1 : 0));
      case INT8 -> out.put((Byte) value);
      case INT16 -> out.putShort((Short) value);
      case INT32 -> out.putInt((Integer) value);
      case INT64 -> out.putLong((Long) value);
      case FLOAT32 -> out.putFloat((Float) value);
      default -> out.putDouble((Double) value);
    }
  }
}
