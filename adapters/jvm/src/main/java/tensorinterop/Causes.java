package tensorinterop;

import java.util.Arrays;
import java.util.Optional;
import java.util.function.IntPredicate;
import java.util.function.IntUnaryOperator;
import java.util.stream.IntStream;

/** The usual mistakes in porting a tensor, each with a test of whether it explains every value. */
final class Causes {
  private final Tensor a;
  private final Tensor b;
  private final Tolerance tolerance;
  private final int rank;

  private Causes(Tensor a, Tensor b, Tolerance tolerance) {
    this.a = a;
    this.b = b;
    this.tolerance = tolerance;
    rank = a.shape().length;
  }

  /** For tensors that differ in shape or values. */
  static Optional<String> find(Tensor a, Tensor b, Tolerance tolerance) {
    return a.size() == 0 || a.size() != b.size()
        ? Optional.empty()
        : Optional.ofNullable(new Causes(a, b, tolerance).first());
  }

  private String first() {
    int[] reversed = IntStream.range(0, rank).map(axis -> rank - 1 - axis).toArray();
    int[] swapped =
        IntStream.range(0, rank)
            .map(axis -> axis < rank - 2 ? axis : 2 * rank - 3 - axis)
            .toArray();
    if (rank >= 2 && (permutes(swapped) || permutes(reversed))) {
      return "transposed";
    }
    if (rank == 4 && (permutes(0, 2, 3, 1) || permutes(0, 3, 1, 2))) {
      return "NCHW against NHWC";
    }
    if (!a.hasShapeOf(b)) {
      return null;
    }
    IntUnaryOperator columnMajor = sources(reversed);
    if (all(i -> tolerance.accepts(a, i, b, columnMajor.applyAsInt(i)))
        || all(i -> tolerance.accepts(a, columnMajor.applyAsInt(i), b, i))) {
      return "C against F order";
    }
    if (a.type() == b.type() && all(i -> byteSwapped(a.bits(i)) == b.bits(i))) {
      return "byte-swapped";
    }
    if (a.type().isFloat() && b.type().isFloat() && (roundsTo(a, b) || roundsTo(b, a))) {
      return "rounded to float16";
    }
    return null;
  }

  /** Whether a, with its axes in this order, equals b. */
  private boolean permutes(int... axes) {
    long[] shape = a.shape();
    IntUnaryOperator sources = sources(axes);
    return Arrays.equals(IntStream.of(axes).mapToLong(axis -> shape[axis]).toArray(), b.shape())
        && all(i -> tolerance.accepts(a, sources.applyAsInt(i), b, i));
  }

  /** Where in a each value comes from when its axes are put in this order. */
  private IntUnaryOperator sources(int[] axes) {
    long[] shape = a.shape();
    var strides = new long[rank];
    for (int axis = rank - 1; axis >= 0; axis--) {
      strides[axis] = axis == rank - 1 ? 1 : strides[axis + 1] * shape[axis + 1];
    }
    return index -> {
      long source = 0;
      long rest = index;
      for (int k = rank - 1; k >= 0; k--) {
        source += rest % shape[axes[k]] * strides[axes[k]];
        rest /= shape[axes[k]];
      }
      return (int) source;
    };
  }

  private long byteSwapped(long bits) {
    long reversed = Long.reverseBytes(bits) >>> Long.SIZE - Byte.SIZE * a.type().bytes();
    return a.type() == ElementType.COMPLEX64 ? Long.rotateLeft(reversed, Float.SIZE) : reversed;
  }

  private boolean roundsTo(Tensor fine, Tensor coarse) {
    return all(
        i ->
            Numbers.same(
                Halves.fromBits(Halves.toBits(fine.part(i, 0).doubleValue())), coarse.part(i, 0)));
  }

  private boolean all(IntPredicate holds) {
    return IntStream.range(0, a.size()).allMatch(holds);
  }
}
