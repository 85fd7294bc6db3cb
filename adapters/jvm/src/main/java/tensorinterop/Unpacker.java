package tensorinterop;

import static java.nio.ByteOrder.LITTLE_ENDIAN;

import java.lang.invoke.MethodHandles;
import java.lang.invoke.VarHandle;
import java.nio.FloatBuffer;
import java.util.List;

/** Turns packed records and widens them to floats. It serves one thread. */
final class Unpacker {
  private static final VarHandle FLOATS =
      MethodHandles.byteArrayViewVarHandle(float[].class, LITTLE_ENDIAN);

  private final Layout layout;
  private final BitPlanes bitPlanes;
  private final int[][] targets = new int[Symmetry.values().length][];

  // A plane or a policy is turned here, where it stays in the cache, and leaves in one copy.
  private final float[] plane;
  private final float[] policy;

  Unpacker(Layout layout, List<Symmetry> symmetries) {
    this.layout = layout;
    int height = layout.board().get(0);
    int width = layout.board().get(1);
    bitPlanes = new BitPlanes(layout.planes().shape().get(0), height * width);
    symmetries.forEach(symmetry -> targets[symmetry.ordinal()] = symmetry.targets(height, width));
    plane = new float[height * width];
    policy = new float[layout.policy().size()];
  }

  void planes(PackedRecords from, int row, Symmetry symmetry, FloatSink out) {
    int[] to = targets[symmetry.ordinal()];
    DType dtype = layout.planes().dtype();
    if (dtype == DType.BOOL) {
      bitPlanes.unpack(from.planes, from.planesAt(row), to, out);
      return;
    }
    int step = plane.length * dtype.bits() / 8;
    for (int at = from.planesAt(row) / 8; at < from.planesAt(row + 1) / 8; at += step) {
      if (dtype == DType.UINT8) {
        turnBytes(from.planes, at, to);
      } else {
        turnFloats(from.planes, at, to);
      }
      out.put(plane);
    }
  }

  private void turnBytes(byte[] bytes, int start, int[] to) {
    for (int point = 0; point < plane.length; point++) {
      plane[to[point]] = Byte.toUnsignedInt(bytes[start + point]);
    }
  }

  private void turnFloats(byte[] bytes, int start, int[] to) {
    for (int point = 0; point < plane.length; point++) {
      plane[to[point]] = (float) FLOATS.get(bytes, start + point * Float.BYTES);
    }
  }

  void policy(PackedRecords from, int row, Symmetry symmetry, FloatBuffer out) {
    int start = row * policy.length;
    if (symmetry == Symmetry.IDENTITY) {
      out.put(from.policy, start, policy.length);
      return;
    }
    int[] to = targets[symmetry.ordinal()];
    for (int move = 0; move < policy.length; move++) {
      policy[to[move]] = from.policy[start + move];
    }
    out.put(policy);
  }

  /** A column whose shape ends in the policy's or the board's turns with them. */
  byte[] extra(PackedRecords from, Column column, int row, Symmetry symmetry) {
    byte[] value = from.extra(column).bytes(row);
    int run =
        endsIn(column, layout.policy().shape())
            ? policy.length
            : endsIn(column, layout.board()) ? plane.length : 0;
    if (symmetry == Symmetry.IDENTITY || run == 0) {
      return value;
    }
    int[] to = targets[symmetry.ordinal()];
    int width = column.dtype().bits() / 8;
    var turned = new byte[value.length];
    for (int i = 0, size = column.size(); i < size; i++) {
      int target = i - i % run + to[i % run];
      if (column.dtype() == DType.BOOL) {
        Bits.or(turned, target, Bits.get(value, i));
      } else {
        System.arraycopy(value, i * width, turned, target * width, width);
      }
    }
    return turned;
  }

  private static boolean endsIn(Column column, List<Integer> axes) {
    List<Integer> shape = column.shape();
    return shape.subList(Math.max(0, shape.size() - axes.size()), shape.size()).equals(axes);
  }
}
