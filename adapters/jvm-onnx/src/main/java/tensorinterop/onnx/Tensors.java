package tensorinterop.onnx;

import static java.nio.ByteOrder.LITTLE_ENDIAN;

import java.nio.ByteBuffer;
import tensorinterop.ElementType;
import tensorinterop.Tensor;

/** Copies between flat arrays and tensors. For floats, there is {@link Tensor#of}. */
public final class Tensors {
  private Tensors() {}

  public static Tensor of(int[] values, long... shape) {
    ByteBuffer bytes = allocate(ElementType.INT32, values.length);
    bytes.asIntBuffer().put(values);
    return new Tensor(ElementType.INT32, shape, bytes);
  }

  public static Tensor of(long[] values, long... shape) {
    ByteBuffer bytes = allocate(ElementType.INT64, values.length);
    bytes.asLongBuffer().put(values);
    return new Tensor(ElementType.INT64, shape, bytes);
  }

  public static Tensor of(boolean[] values, long... shape) {
    ByteBuffer bytes = allocate(ElementType.BOOL, values.length);
    for (int i = 0; i < values.length; i++) {
      bytes.put(i, (byte) (values[i] ? 1 : 0));
    }
    return new Tensor(ElementType.BOOL, shape, bytes);
  }

  public static float[] floats(Tensor tensor) {
    var values = new float[tensor.size()];
    bytesOf(ElementType.FLOAT32, tensor).asFloatBuffer().get(values);
    return values;
  }

  public static int[] ints(Tensor tensor) {
    var values = new int[tensor.size()];
    bytesOf(ElementType.INT32, tensor).asIntBuffer().get(values);
    return values;
  }

  public static long[] longs(Tensor tensor) {
    var values = new long[tensor.size()];
    bytesOf(ElementType.INT64, tensor).asLongBuffer().get(values);
    return values;
  }

  public static boolean[] booleans(Tensor tensor) {
    ByteBuffer bytes = bytesOf(ElementType.BOOL, tensor);
    var values = new boolean[tensor.size()];
    for (int i = 0; i < values.length; i++) {
      values[i] = bytes.get(i) != 0;
    }
    return values;
  }

  private static ByteBuffer allocate(ElementType type, int count) {
    return ByteBuffer.allocate(Math.multiplyExact(count, type.bytes())).order(LITTLE_ENDIAN);
  }

  private static ByteBuffer bytesOf(ElementType type, Tensor tensor) {
    if (tensor.type() != type) {
      throw new IllegalArgumentException("expected a tensor of " + type + ", found " + tensor);
    }
    return tensor.bytes();
  }
}
