package tensorinterop;

import static java.nio.ByteOrder.LITTLE_ENDIAN;

import java.nio.ByteBuffer;
import java.util.Arrays;

/**
 * A type, a shape and row-major, little-endian values, of less than 2 GiB. It does not need ND4J.
 */
public final class Tensor {
  private final ElementType type;
  private final long[] shape;
  private final ByteBuffer bytes;

  /** A view of the remaining bytes of {@code values}. */
  public Tensor(ElementType type, long[] shape, ByteBuffer values) {
    this.type = type;
    this.shape = shape.clone();
    bytes = values.slice().order(LITTLE_ENDIAN);
    if (bytes.capacity() != byteSize(type, shape)) {
      throw new IllegalArgumentException(
          "expected %d bytes for %s, found %d"
              .formatted(byteSize(type, shape), this, bytes.capacity()));
    }
  }

  /** A copy of {@code values}, as float32. */
  public static Tensor of(float[] values, long... shape) {
    var bytes =
        ByteBuffer.allocate(byteSize(ElementType.FLOAT32, values.length)).order(LITTLE_ENDIAN);
    bytes.asFloatBuffer().put(values);
    return new Tensor(ElementType.FLOAT32, shape, bytes);
  }

  static Tensor zeros(ElementType type, long... shape) {
    int bytes = byteSize(type, shape);
    if (bytes > Runtime.getRuntime().maxMemory()) {
      throw new IllegalArgumentException(
          "%s%s is larger than the whole heap; take smaller batches, or raise -Xmx"
              .formatted(type, Arrays.toString(shape)));
    }
    return new Tensor(type, shape, ByteBuffer.allocate(bytes));
  }

  /** Refuses a shape that no tensor can have. */
  static int byteSize(ElementType type, long... shape) {
    double size = Arrays.stream(shape).asDoubleStream().reduce(type.bytes(), (a, b) -> a * b);
    if (shape.length > Limits.RANK
        || Arrays.stream(shape).anyMatch(axis -> axis < 0)
        || !(size <= Limits.TENSOR_BYTES)) {
      throw new IllegalArgumentException(
          "expected up to 32 axes and less than 2 GiB, found " + type + Arrays.toString(shape));
    }
    return (int) size;
  }

  public ElementType type() {
    return type;
  }

  public long[] shape() {
    return shape.clone();
  }

  /** The number of values. */
  public int size() {
    return bytes.capacity() / type.bytes();
  }

  /** A view of the values. */
  public ByteBuffer bytes() {
    return bytes.duplicate().order(LITTLE_ENDIAN);
  }

  boolean hasShapeOf(Tensor other) {
    return Arrays.equals(shape, other.shape);
  }

  /** The bits of the value at a row-major index, padded with zeros. */
  long bits(int index) {
    return switch (type.bytes()) {
      case 1 -> Byte.toUnsignedLong(bytes.get(index));
      case 2 -> Short.toUnsignedLong(bytes.getShort(index * 2));
      case 4 -> Integer.toUnsignedLong(bytes.getInt(index * 4));
      default -> bytes.getLong(index * 8);
    };
  }

  /** The real part of a value, or for 1 its imaginary part. */
  Number part(int index, int part) {
    if (type == ElementType.COMPLEX64) {
      return (double) bytes.getFloat(index * type.bytes() + part * Float.BYTES);
    }
    return part == 0 ? type.toNumber(bits(index)) : (Number) 0.0;
  }

  /** Such as {@code float32[2,3]}. */
  @Override
  public String toString() {
    return type + shapeText();
  }

  String shapeText() {
    return Arrays.toString(shape).replace(" ", "");
  }
}
