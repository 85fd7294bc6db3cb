package tensorinterop;

import java.util.Arrays;

/**
 * Turns a record's bool planes and widens them to floats.
 *
 * <p>The bits are first transposed, so that each point has one int with a bit for each of 16
 * planes. Turning then moves all those planes at once, and widening one is a loop without branches
 * that the JIT compiles to vector instructions. In Java 17 it does so only for ints, at equal
 * indices, which is why the floats are made as bits and copied.
 */
final class BitPlanes {
  private static final int ONE = Float.floatToRawIntBits(1);
  private static final int GROUP = Short.SIZE;

  private final int planes;
  private final long[] matrix = new long[GROUP];
  private final int[] stacks;
  private final int[] plane;

  BitPlanes(int planes, int points) {
    this.planes = planes;
    stacks = new int[points];
    plane = new int[points];
  }

  /** Appends the planes of a row to {@code out}. */
  void unpack(PackedRecords from, int row, Geometry.Permutation turn, FloatSink out) {
    int[] sources = turn.planeSources();
    int stacked = -GROUP;
    for (int index = 0; index < planes; index++) {
      int start = from.planesAt(row) + sources[index] * plane.length;
      int value = from.scales == null ? ONE : from.scales[row * planes + sources[index]];
      if (index >= stacked + GROUP && !Bits.areAlike(from.planes, start, plane.length)) {
        stacked = index;
        stack(from.planes, from.planesAt(row), stacked, turn);
      }
      if (index < stacked + GROUP) {
        widen(stacks, Integer.SIZE - 1 - (index - stacked), value, plane);
      } else {
        Arrays.fill(plane, -Bits.get(from.planes, start) & value); // Such as whose turn it is.
      }
      out.putBits(plane);
    }
  }

  /** Takes up the group of planes from the {@code first} on. */
  private void stack(byte[] bits, int start, int first, Geometry.Permutation turn) {
    int[] sources = turn.planeSources();
    int[] targets = turn.pointTargets();
    int points = stacks.length;
    int count = Math.min(GROUP, planes - first);
    for (int point = 0; point < points; point += Long.SIZE) {
      for (int index = 0; index < count; index++) {
        matrix[index] = Bits.whole(bits, start + sources[first + index] * points + point);
      }
      transpose(matrix);
      if (point + Long.SIZE <= points) {
        for (int i = 0; i < GROUP; i++) {
          long four = matrix[i];
          stacks[targets[point + i]] = (int) four;
          stacks[targets[point + i + 16]] = (int) (four >>> 16);
          stacks[targets[point + i + 32]] = (int) (four >>> 32);
          stacks[targets[point + i + 48]] = (int) (four >>> 48);
        }
      } else {
        for (int i = 0; i < points - point; i++) {
          stacks[targets[point + i]] = (int) (matrix[i & 15] >>> (i & 48));
        }
      }
    }
  }

  /** Transposes the four 16 x 16 matrices of bits that lie in the quarters of these words. */
  private static void transpose(long[] words) {
    for (int row = 0; row < 4; row++) {
      swapCorners(words, row, 4, 0x00FF00FF00FF00FFL, 0x0F0F0F0F0F0F0F0FL);
    }
    for (int row = 0; row < GROUP; row += 4) {
      swapCorners(words, row, 1, 0x3333333333333333L, 0x5555555555555555L);
    }
  }

  /**
   * Swaps the quarters that lie off the diagonal, in squares of four times this side and then of
   * twice it. Two such steps on four rows need no memory in between.
   */
  private static void swapCorners(long[] words, int row, int side, long wide, long narrow) {
    long a = words[row];
    long b = words[row + side];
    long c = words[row + 2 * side];
    long d = words[row + 3 * side];
    long ac = (a >>> 2 * side ^ c) & wide;
    long bd = (b >>> 2 * side ^ d) & wide;
    a ^= ac << 2 * side;
    b ^= bd << 2 * side;
    c ^= ac;
    d ^= bd;
    long ab = (a >>> side ^ b) & narrow;
    long cd = (c >>> side ^ d) & narrow;
    words[row] = a ^ ab << side;
    words[row + side] = b ^ ab;
    words[row + 2 * side] = c ^ cd << side;
    words[row + 3 * side] = d ^ cd;
  }

  private static void widen(int[] stacks, int shift, int value, int[] plane) {
    for (int point = 0; point < stacks.length; point++) {
      plane[point] = stacks[point] << shift >> 31 & value;
    }
  }
}
