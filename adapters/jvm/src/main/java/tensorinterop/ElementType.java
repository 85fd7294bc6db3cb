package tensorinterop;

import java.math.BigInteger;
import java.util.Locale;
import java.util.OptionalLong;

/** The type of a {@link Tensor}'s values. A bool takes a byte, and a complex number two floats. */
public enum ElementType {
  BOOL("BOOL", 1),
  INT8("I8", 1),
  INT16("I16", 2),
  INT32("I32", 4),
  INT64("I64", 8),
  UINT8("U8", 1),
  UINT16("U16", 2),
  UINT32("U32", 4),
  UINT64("U64", 8),
  FLOAT16("F16", 2),
  BFLOAT16("BF16", 2),
  FLOAT32("F32", 4),
  FLOAT64("F64", 8),
  COMPLEX64("C64", 8);

  private final String spelling;
  private final int bytes;

  ElementType(String spelling, int bytes) {
    this.spelling = spelling;
    this.bytes = bytes;
  }

  /** That of a column of numbers or booleans. */
  static ElementType of(DType dtype) {
    return valueOf(dtype.name());
  }

  /** The width of one value. */
  public int bytes() {
    return bytes;
  }

  /** Its name in safetensors. */
  String spelling() {
    return spelling;
  }

  boolean isFloat() {
    return this == FLOAT16 || this == BFLOAT16 || this == FLOAT32 || this == FLOAT64;
  }

  /**
   * The value of a real type's bits, which are padded with zeros. It rounds only large integers.
   */
  double toDouble(long bits) {
    return switch (this) {
      case FLOAT16 -> Halves.fromBits((int) bits);
      case BFLOAT16 -> Float.intBitsToFloat((int) bits << 16);
      case FLOAT32 -> Float.intBitsToFloat((int) bits);
      case FLOAT64 -> Double.longBitsToDouble(bits);
      default -> toInteger(bits).doubleValue();
    };
  }

  BigInteger toInteger(long bits) {
    int unused = Long.SIZE - Byte.SIZE * bytes;
    return switch (this) {
      case INT8, INT16, INT32, INT64 -> BigInteger.valueOf(bits << unused >> unused);
      default ->
          BigInteger.valueOf(bits)
              .and(BigInteger.ONE.shiftLeft(Long.SIZE - unused).subtract(BigInteger.ONE));
    };
  }

  /**
   * The bits of a {@code Boolean} or a {@code Number}, if a column of this type holds it exactly.
   */
  OptionalLong exactBits(Object value) {
    if (value instanceof Boolean flag) {
      return this == BOOL ? OptionalLong.of(flag ? 1 : 0) : OptionalLong.empty();
    }
    if (value instanceof Byte unsigned && this == UINT8) {
      return OptionalLong.of(Byte.toUnsignedLong(unsigned)); // As Java's own I/O takes bytes.
    }
    if (!(value instanceof Number number)) {
      return OptionalLong.empty();
    }
    long bits =
        switch (this) {
          case BOOL -> number.longValue() & 1;
          case FLOAT16 -> Halves.toBits(number.doubleValue());
          case FLOAT32 -> Float.floatToRawIntBits(number.floatValue());
          case FLOAT64 -> Double.doubleToRawLongBits(number.doubleValue());
          default -> number.longValue();
        };
    return Numbers.same(number, toNumber(bits)) ? OptionalLong.of(bits) : OptionalLong.empty();
  }

  /** Exactly: a {@code Double} for floats, and otherwise a {@code BigInteger}. */
  Number toNumber(long bits) {
    return isFloat() ? (Number) toDouble(bits) : toInteger(bits);
  }

  /** NumPy's name, such as {@code float32}. */
  @Override
  public String toString() {
    return name().toLowerCase(Locale.ROOT);
  }
}
