package tensorinterop;

import java.io.IOException;
import java.util.List;
import java.util.Locale;
import java.util.stream.Stream;

/** The type of a column's values. */
public enum DType {
  BOOL(1),
  INT8(8),
  INT16(16),
  INT32(32),
  INT64(64),
  UINT8(8),
  UINT16(16),
  UINT32(32),
  UINT64(64),
  FLOAT16(16),
  FLOAT32(32),
  FLOAT64(64),
  STRING(0),
  BINARY(0);

  private final int bits;

  DType(int bits) {
    this.bits = bits;
  }

  /** The width of one value, or 0 for the two types whose length varies. */
  int bits() {
    return bits;
  }

  boolean isInteger() {
    return isSigned() || this == UINT8 || this == UINT16 || this == UINT32 || this == UINT64;
  }

  /** Whether it is an integer with a sign. */
  boolean isSigned() {
    return this == INT8 || this == INT16 || this == INT32 || this == INT64;
  }

  /** The integer at an index of little-endian values. A uint64 keeps its bits. */
  long integerAt(byte[] values, int index) {
    int width = bits / Byte.SIZE;
    long value = 0;
    for (int k = 0; k < width; k++) {
      value |= (values[index * width + k] & 0xFFL) << Byte.SIZE * k;
    }
    return isSigned() ? value << Long.SIZE - bits >> Long.SIZE - bits : value;
  }

  void putInteger(byte[] values, int index, long value) {
    int width = bits / Byte.SIZE;
    for (int k = 0; k < width; k++) {
      values[index * width + k] = (byte) (value >> Byte.SIZE * k);
    }
  }

  static DType parse(String name) throws IOException {
    return Stream.of(values())
        .filter(dtype -> dtype.toString().equals(name))
        .findAny()
        .orElseThrow(
            () -> new IOException("expected a type of " + List.of(values()) + ", found " + name));
  }

  /** The name that the specification uses, such as {@code float32}. */
  @Override
  public String toString() {
    return name().toLowerCase(Locale.ROOT);
  }
}
