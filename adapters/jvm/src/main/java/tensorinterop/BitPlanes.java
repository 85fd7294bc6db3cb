package tensorinterop;

import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import java.nio.FloatBuffer;
import java.nio.IntBuffer;

/**
 * Turns a record's bool planes and widens them to floats.
 *
 * <p>The bits are first transposed, so that each point has one int with a bit for each of 32
 * planes. Turning then moves all those planes at once, and widening one is a loop without branches
 * that the JIT compiles to vector instructions. In Java 17 it does so only for ints, at equal
 * indices, which is why the floats are made as bits and copied.
 */
final class BitPlanes {
  private static final int ONE = Float.floatToRawIntBits(1);

  private final int planes;
  private final long[] matrix = new long[Integer.SIZE];
  private final int[] stacks;
  private final int[] plane;
  private final IntBuffer ints;
  private final FloatBuffer floats;

  BitPlanes(int planes, int points) {
    this.planes = planes;
    stacks = new int[points];
    plane = new int[points];
    var bytes = ByteBuffer.allocate(points * Float.BYTES).order(ByteOrder.nativeOrder());
    ints = bytes.asIntBuffer();
    floats = bytes.asFloatBuffer();
  }

  /** Appends to {@code out} the planes that begin at bit {@code start}. */
  void unpack(byte[] bits, int start, int[] targets, FloatBuffer out) {
    for (int first = 0; first < planes; first += Integer.SIZE) {
      int count = Math.min(Integer.SIZE, planes - first);
      stack(bits, start + first * stacks.length, count, targets);
      for (int index = 0; index < count; index++) {
        widen(stacks, Integer.SIZE - 1 - index, plane);
        ints.put(0, plane);
        out.put(floats.clear());
      }
    }
  }

  private void stack(byte[] bits, int start, int count, int[] targets) {
    int points = stacks.length;
    for (int point = 0; point < points; point += Bits.WORD) {
      int run = Math.min(Bits.WORD, points - point);
      for (int index = 0; index < count; index++) {
        matrix[index] = Bits.word(bits, start + index * points + point, run);
      }
      transpose(matrix);
      for (int i = 0; i < run; i++) {
        stacks[targets[point + i]] = (int) (matrix[i & 31] >>> (i & 32));
      }
    }
  }

  /** Transposes the two 32 x 32 matrices of bits that lie in the halves of these words. */
  private static void transpose(long[] words) {
    swapCorners(words, 16, 0x0000FFFF0000FFFFL);
    swapCorners(words, 8, 0x00FF00FF00FF00FFL);
    swapCorners(words, 4, 0x0F0F0F0F0F0F0F0FL);
    swapCorners(words, 2, 0x3333333333333333L);
    swapCorners(words, 1, 0x5555555555555555L);
  }

  /** In each square of twice this side, swaps the two quarters that lie off the diagonal. */
  private static void swapCorners(long[] words, int side, long lowColumns) {
    for (int pair = 0; pair < 16; pair++) {
      int row = pair + (pair & -side);
      long differing = (words[row] >>> side ^ words[row + side]) & lowColumns;
      words[row] ^= differing << side;
      words[row + side] ^= differing;
    }
  }

  private static void widen(int[] stacks, int shift, int[] plane) {
    for (int point = 0; point < stacks.length; point++) {
      plane[point] = stacks[point] << shift >> 31 & ONE;
    }
  }
}
