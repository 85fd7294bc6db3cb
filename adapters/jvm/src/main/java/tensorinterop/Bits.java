package tensorinterop;

import static java.nio.ByteOrder.LITTLE_ENDIAN;

import java.lang.invoke.MethodHandles;
import java.lang.invoke.VarHandle;

/** Bits in byte arrays, lowest first as Arrow stores them. */
final class Bits {
  /** How many bits {@link #word} gives. */
  static final int WORD = 56;

  /** An array must go on for this many bytes after the last bit that is read or written. */
  static final int SLACK = Long.BYTES;

  private static final VarHandle LONGS =
      MethodHandles.byteArrayViewVarHandle(long[].class, LITTLE_ENDIAN);

  private Bits() {}

  /** The bits from {@code start}: {@code count} of them, but no more than a {@link #WORD}. */
  static long word(byte[] bits, int start, int count) {
    return (long) LONGS.get(bits, start >>> 3) >>> (start & 7) & (1L << Math.min(count, WORD)) - 1;
  }

  /** Copies {@code count} bits, and may clear some after them. */
  static void copy(byte[] from, int start, byte[] to, int at, int count) {
    int shift = at & 7;
    long carried = to[at >>> 3] & (1 << shift) - 1;
    for (int done = 0; done < count; done += WORD) {
      long word = word(from, start + done, count - done) << shift | carried;
      LONGS.set(to, at + done >>> 3, word);
      carried = word >>> WORD;
    }
  }

  static int get(byte[] bits, int index) {
    return bits[index >>> 3] >> (index & 7) & 1;
  }

  static void or(byte[] bits, int index, int bit) {
    bits[index >>> 3] |= (byte) (bit << (index & 7));
  }
}
