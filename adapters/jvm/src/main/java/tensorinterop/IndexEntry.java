package tensorinterop;

import static java.nio.ByteOrder.LITTLE_ENDIAN;

import java.io.IOException;
import java.nio.ByteBuffer;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.List;

/**
 * Where one write lies in a segment of a replay buffer: {@code schemas/buffer.md}.
 *
 * @param position that of its batch's message, which has {@code size} bytes
 * @param row its first in that batch
 * @param planes their type, as an index of {@link #PLANE_TYPES}
 */
record IndexEntry(long time, long writer, long position, int size, int row, int rows, int planes) {
  /** From narrow to wide. */
  static final List<DType> PLANE_TYPES = List.of(DType.BOOL, DType.UINT8, DType.FLOAT32);

  static final Comparator<IndexEntry> AS_WRITTEN =
      Comparator.comparingLong(IndexEntry::time).thenComparingLong(IndexEntry::writer);

  private static final int BYTES = 48;

  /** The sound entries of an index. Only a log's may end in others. */
  static List<IndexEntry> parse(byte[] index, long segmentSize, boolean isLog) throws IOException {
    var entries = new ArrayList<IndexEntry>();
    int slots = (int) ((index.length + BYTES - 1L) / BYTES);
    for (int slot = 0; slot < slots; slot++) {
      IndexEntry entry = sound(index, slot * BYTES, segmentSize);
      if (entry == null ? !isLog : entries.size() < slot) {
        throw new IOException("entry " + entries.size() + " is damaged, or its segment is cut");
      }
      if (entry != null) {
        entries.add(entry);
      }
    }
    return entries;
  }

  private static IndexEntry sound(byte[] index, int at, long segmentSize) {
    if (index.length - at < BYTES) {
      return null;
    }
    ByteBuffer in = ByteBuffer.wrap(index, at, BYTES).slice().order(LITTLE_ENDIAN);
    var entry =
        new IndexEntry(
            in.getLong(),
            in.getLong(),
            in.getLong(),
            in.getInt(),
            in.getInt(),
            in.getInt(),
            in.getInt());
    boolean isSound =
        in.getLong() == check(in)
            && (entry.time | entry.writer | entry.position | entry.size | entry.row) >= 0
            && entry.rows >= 1
            && entry.planes >= 0
            && entry.planes < PLANE_TYPES.size()
            && entry.position <= segmentSize - entry.size;
    return isSound ? entry : null;
  }

  byte[] toBytes() {
    ByteBuffer out = ByteBuffer.allocate(BYTES).order(LITTLE_ENDIAN);
    out.putLong(time).putLong(writer).putLong(position);
    out.putInt(size).putInt(row).putInt(rows).putInt(planes);
    return out.putLong(check(out)).array();
  }

  private static long check(ByteBuffer entry) {
    long sum = 0;
    for (int at = 0; at < BYTES - Long.BYTES; at += Long.BYTES) {
      sum += entry.getLong(at);
    }
    return Order.splitMix(sum, 0);
  }
}
