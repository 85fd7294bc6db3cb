package tensorinterop;

import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import java.util.List;

/** Narrows one record's values to their canonical bytes, as {@code schemas/digest.md} defines. */
final class CellEncoder {
  private static final int ONE = Float.floatToRawIntBits(1);

  private final Column planes;
  private final int planeValues;
  private final int moves;
  private ByteBuffer cell = ByteBuffer.allocate(0);

  CellEncoder(List<Column> columns) {
    planes = columns.get(0);
    planeValues = planes.size();
    moves = columns.get(1).size();
  }

  /** The cell, valid until the next call. {@code record} is only for error messages. */
  ByteBuffer encode(RecordBatch batch, int row, int column, long record) {
    switch (column) {
      case 0 -> putPlanes(batch.planes(), row * planeValues, record);
      case 1 -> putFloats(batch.policy(), row * moves, moves);
      case 2 -> putOutcome(batch.outcome()[row], batch.outcomeMask()[row], record);
      default -> putExtra(batch.extras().get(column - Column.CORE), row);
    }
    return cell.flip();
  }

  private ByteBuffer start(int capacity) {
    if (cell.capacity() < capacity) {
      cell = ByteBuffer.allocate(capacity).order(ByteOrder.LITTLE_ENDIAN);
    }
    return cell.clear();
  }

  private void putFloats(float[] values, int offset, int count) {
    start(count * Float.BYTES).asFloatBuffer().put(values, offset, count);
    cell.position(count * Float.BYTES);
  }

  private void putPlanes(float[] values, int offset, long record) {
    switch (planes.dtype()) {
      case BOOL -> putBits(values, offset, record);
      case UINT8 -> putBytes(values, offset, record);
      default -> putFloats(values, offset, planeValues);
    }
  }

  private void putBits(float[] values, int offset, long record) {
    start((planeValues + 7) / 8);
    int end = offset + planeValues;
    for (int first = offset; first < end; first += 8) {
      // A constant count lets the compiler unroll the common case.
      int packed = end - first >= 8 ? pack(values, first, 8) : pack(values, first, end - first);
      if (packed < 0) {
        throw new InexactValueException("planes", record, "a value is neither 0 nor 1");
      }
      cell.put((byte) packed);
    }
  }

  /** The values as bits, or -1 if one is neither 0 nor 1. */
  private static int pack(float[] values, int first, int count) {
    int packed = 0;
    int wrong = 0;
    for (int bit = 0; bit < count; bit++) {
      int raw = Float.floatToRawIntBits(values[first + bit]);
      int set = raw >> 29 & 1;
      wrong |= raw ^ (-set & ONE);
      packed |= set << bit;
    }
    return wrong == 0 ? packed : -1;
  }

  private void putBytes(float[] values, int offset, long record) {
    start(planeValues);
    for (int i = offset; i < offset + planeValues; i++) {
      int narrow = (int) values[i] & 0xFF;
      if (Float.compare(narrow, values[i]) != 0) {
        throw new InexactValueException("planes", record, values[i] + " is no uint8");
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

  private void putExtra(ExtraColumn extra, int row) {
    ByteBuffer value = extra.get(row).orElse(null);
    if (value == null) {
      start(1).put((byte) 0);
      return;
    }
    start(1 + Integer.BYTES + value.remaining());
    if (extra.column().isScalar()) {
      cell.put((byte) 1);
    }
    if (extra.column().dtype().bits() == 0) {
      cell.putInt(value.remaining());
    }
    cell.put(value);
  }
}
