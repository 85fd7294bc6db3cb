package tensorinterop;

import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import java.nio.FloatBuffer;
import java.util.List;

/** Narrows one record's values to their canonical bytes, as {@code schemas/digest.md} defines. */
final class CellEncoder {
  /** The float 1 is a run of seven bits. This is the lowest of them, in each half of a long. */
  private static final long LOW = 1L << 55 | 1L << 23;

  private final Column planes;
  private final int planeValues;
  private final int moves;
  private final ExtraCells extras = new ExtraCells();
  private ByteBuffer cell = ByteBuffer.allocate(0);

  /** The floats of one record's bool planes, with zeros up to a multiple of eight. */
  private ByteBuffer wide;

  private long[] pairs;

  CellEncoder(List<Column> columns) {
    planes = columns.get(0);
    planeValues = planes.size();
    moves = columns.get(1).size();
  }

  /** The cell, valid until the next call. {@code record} is only for error messages. */
  ByteBuffer encode(RecordView batch, int row, int column, long record) {
    switch (column) {
      case 0 -> putPlanes(batch.planes(), row * planeValues, record);
      case 1 -> putFloats(batch.policy(), row * moves, moves);
      case 2 -> putOutcome(batch.outcome()[row], batch.outcomeMask()[row], record);
      default -> {
        return extras.encode(batch.extras().get(column - Column.CORE), row);
      }
    }
    return cell.flip();
  }

  private ByteBuffer start(int capacity) {
    if (cell.capacity() < capacity) {
      cell = ByteBuffer.allocate(capacity).order(ByteOrder.LITTLE_ENDIAN);
    }
    return cell.clear();
  }

  private void putFloats(FloatBuffer values, int offset, int count) {
    start(count * Float.BYTES).asFloatBuffer().put(0, values, offset, count);
    cell.position(count * Float.BYTES);
  }

  private void putPlanes(FloatBuffer values, int offset, long record) {
    switch (planes.dtype()) {
      case BOOL -> putBits(values, offset, record);
      case UINT8 -> putBytes(values, offset, record);
      default -> putFloats(values, offset, planeValues);
    }
  }

  /** Works on two floats at a time, as the bits of a long. */
  private void putBits(FloatBuffer values, int offset, long record) {
    int length = (planeValues + 7) / 8;
    if (pairs == null) {
      pairs = new long[4 * length];
      wide = ByteBuffer.allocate(pairs.length * Long.BYTES).order(ByteOrder.LITTLE_ENDIAN);
    }
    wide.asFloatBuffer().put(0, values, offset, planeValues);
    wide.asLongBuffer().get(pairs);
    if (!areZerosAndOnes(pairs)) {
      throw new InexactValueException("planes", record, "a value is neither 0 nor 1");
    }
    pack(pairs, start(length).position(length).array());
  }

  private static boolean areZerosAndOnes(long[] pairs) {
    long wrong = 0;
    for (long pair : pairs) {
      long low = pair & LOW;
      wrong |= pair ^ (low << 7) - low;
    }
    return wrong == 0;
  }

  /** Any bit of a run stands for its float, so each pair gives the one that is already in place. */
  private static void pack(long[] pairs, byte[] bits) {
    for (int i = 0; i < pairs.length - 3; i += 4) {
      long eight =
          pairs[i] & LOW
              | pairs[i + 1] & LOW << 2
              | pairs[i + 2] & LOW << 4
              | pairs[i + 3] & LOW << 6;
      bits[i >> 2] = (byte) (eight >>> 23 | eight >>> 54);
    }
  }

  private void putBytes(FloatBuffer values, int offset, long record) {
    start(planeValues);
    for (int i = offset; i < offset + planeValues; i++) {
      int narrow = (int) values.get(i) & 0xFF;
      if (Float.compare(narrow, values.get(i)) != 0) {
        throw new InexactValueException("planes", record, values.get(i) + " is no uint8");
      }
      cell.put((byte) narrow);
    }
  }

  private void putOutcome(float value, float mask, long record) {
    if (mask == 1) {
      start(1 + Float.BYTES).put((byte) 1).putFloat(value);
    } else if (mask == 0 && value == 0) {
      start(1).put((byte) 0);
    } else {
      throw new InexactValueException("outcome", record, value + " under a mask of " + mask);
    }
  }
}
