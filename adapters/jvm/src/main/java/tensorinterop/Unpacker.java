package tensorinterop;

import static java.nio.ByteOrder.LITTLE_ENDIAN;

import java.lang.invoke.MethodHandles;
import java.lang.invoke.VarHandle;
import java.nio.FloatBuffer;

/** Turns packed records and widens them to floats. It serves one thread. */
final class Unpacker {
  private static final VarHandle FLOATS =
      MethodHandles.byteArrayViewVarHandle(float[].class, LITTLE_ENDIAN);

  private final Turning turning;
  private final BitPlanes bitPlanes;

  // A plane or a policy is turned here, where it stays in the cache, and leaves in one copy.
  private final float[] plane;
  private final float[] policy;

  Unpacker(Turning turning) {
    this.turning = turning;
    Geometry geometry = turning.geometry();
    bitPlanes = new BitPlanes(geometry.planes(), geometry.points());
    plane = new float[geometry.points()];
    policy = new float[geometry.moves()];
  }

  void planes(PackedRecords from, int row, int symmetry, FloatSink out) {
    Geometry.Permutation turn = turning.permutation(symmetry);
    int[] to = turn.pointTargets();
    DType dtype = from.planeType;
    if (dtype == DType.BOOL) {
      bitPlanes.unpack(from, row, turn, out);
      return;
    }
    int step = plane.length * dtype.bits() / 8;
    for (int source : turn.planeSources()) {
      int at = from.planesAt(row) / 8 + source * step;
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

  void policy(PackedRecords from, int row, int symmetry, FloatBuffer out) {
    int start = row * policy.length;
    if (symmetry == 0) {
      out.put(from.policy, start, policy.length);
      return;
    }
    int[] to = turning.permutation(symmetry).moveTargets();
    for (int move = 0; move < policy.length; move++) {
      policy[to[move]] = from.policy[start + move];
    }
    out.put(policy);
  }
}
