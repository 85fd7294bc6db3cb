package tensorinterop;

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

  BitPlanes(int planes, int points) {
    this.planes = planes;
    stacks = new int[points];
    plane = new int[points];
  }

  /** Appends the planes of a row to {@code out}. */
  void unpack(PackedRecords from, int row, Geometry.Permutation turn, FloatSink out) {
    for (int first = 0; first < planes; first += Integer.SIZE) {
      int count = Math.min(Integer.SIZE, planes - first);
      stack(from.planes, from.planesAt(row), first, count, turn);
      for (int index = 0; index < count; index++) {
        int source = turn.planeSources()[first + index];
        int value = from.scales == null ? ONE : from.scales[row * planes + source];
        widen(stacks, Integer.SIZE - 1 - index, value, plane);
        out.putBits(plane);
      }
    }
  }

  private void stack(byte[] bits, int start, int first, int count, Geometry.Permutation turn) {
    int[] targets = turn.pointTargets();
    int[] sources = turn.planeSources();
    int points = stacks.length;
    for (int point = 0; point < points; point += Bits.WORD) {
      int run = Math.min(Bits.WORD, points - point);
      for (int index = 0; index < count; index++) {
        matrix[index] = Bits.word(bits, start + sources[first + index] * points + point, run);
      }
      transpose(matrix);
      for (int i = 0; i < run; i++) {
        stacks[targets[point + i]] = (int) (matrix[i & 31] >>> (i & 32));
      }
    }
  }

  /** Transposes the two 32 x 32 matrices of bits that lie in the halves of these words. */
  private static void transpose(long[] words) {
    for (int row = 0; row < 8; row++) {
      swapCorners(words, row, 8, 0x0000FFFF0000FFFFL, 0x00FF00FF00FF00FFL);
    }
    for (int row = 0; row < Integer.SIZE; row += 8) {
      swapCorners(words, row, 2, 0x0F0F0F0F0F0F0F0FL, 0x3333333333333333L);
      swapCorners(words, row + 1, 2, 0x0F0F0F0F0F0F0F0FL, 0x3333333333333333L);
    }
    for (int row = 0; row < Integer.SIZE; row += 2) {
      long differing = (words[row] >>> 1 ^ words[row + 1]) & 0x5555555555555555L;
      words[row] ^= differing << 1;
      words[row + 1] ^= differing;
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
