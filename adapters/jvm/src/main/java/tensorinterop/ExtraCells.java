package tensorinterop;

import static java.nio.ByteOrder.LITTLE_ENDIAN;

import java.nio.ByteBuffer;

/** The canonical bytes ({@code schemas/digest.md}) of values that are held as they are stored. */
final class ExtraCells {
  private ByteBuffer cell = ByteBuffer.allocate(0);

  /** The cell, valid until the next call. */
  ByteBuffer encode(ExtraColumn extra, int row) {
    byte[] value = extra.bytes(row);
    int capacity = 1 + Integer.BYTES + (value == null ? 0 : value.length);
    if (cell.capacity() < capacity) {
      cell = ByteBuffer.allocate(capacity).order(LITTLE_ENDIAN);
    }
    cell.clear();
    if (value == null) {
      return cell.put((byte) 0).flip();
    }
    if (extra.column().isScalar()) {
      cell.put((byte) 1);
    }
    if (extra.column().dtype().bits() == 0) {
      cell.putInt(value.length);
    }
    return cell.put(value).flip();
  }
}
