package tensorinterop;

import java.math.BigInteger;
import java.util.BitSet;
import java.util.List;
import java.util.Locale;
import java.util.Optional;
import java.util.OptionalDouble;
import java.util.StringJoiner;

/**
 * Which values of two tensors of one shape differ. The errors are the largest among the differing
 * pairs that are finite.
 *
 * @param index that of the first, in row-major order
 * @param a the first as text, and likewise {@code b}
 * @param ulp steps among the values of their type, for floats of one type
 */
public record DifferingValues(
    int count,
    int size,
    List<Long> index,
    String a,
    String b,
    OptionalDouble absolute,
    OptionalDouble relative,
    Optional<BigInteger> ulp) {

  static Optional<DifferingValues> between(Tensor a, Tensor b, Tolerance tolerance) {
    var differing = new BitSet();
    for (int i = 0, size = a.size(); i < size; i++) {
      if (!tolerance.accepts(a, i, b, i)) {
        differing.set(i);
      }
    }
    if (differing.isEmpty()) {
      return Optional.empty();
    }
    int parts = a.type() == ElementType.COMPLEX64 || b.type() == ElementType.COMPLEX64 ? 2 : 1;
    double absolute = -1;
    double relative = -1;
    long ulp = 0;
    boolean steps = a.type() == b.type() && a.type().isFloat();
    for (int i = differing.nextSetBit(0); i >= 0; i = differing.nextSetBit(i + 1)) {
      for (int part = 0; part < parts; part++) {
        Number x = a.part(i, part);
        Number y = b.part(i, part);
        if (Numbers.areFinite(x, y)) {
          double distance = Numbers.distance(x, y);
          absolute = Math.max(absolute, distance);
          relative = Math.max(relative, distance == 0 ? 0 : distance / Math.abs(y.doubleValue()));
          long apart = steps ? stepsApart(a, b, i) : 0;
          ulp = Long.compareUnsigned(apart, ulp) > 0 ? apart : ulp;
        }
      }
    }
    int first = differing.nextSetBit(0);
    boolean measured = absolute >= 0;
    return Optional.of(
        new DifferingValues(
            differing.cardinality(),
            a.size(),
            unravel(first, a.shape()),
            text(a, first),
            text(b, first),
            measured ? OptionalDouble.of(absolute) : OptionalDouble.empty(),
            measured ? OptionalDouble.of(relative) : OptionalDouble.empty(),
            measured && steps ? Optional.of(ElementType.UINT64.toInteger(ulp)) : Optional.empty()));
  }

  /** Unsigned. Without its sign, a float's bits count the values between it and zero. */
  private static long stepsApart(Tensor a, Tensor b, int index) {
    long sign = 1L << Byte.SIZE * a.type().bytes() - 1;
    long x = a.bits(index);
    long y = b.bits(index);
    return ((x ^ y) & sign) == 0 ? Math.abs(x - y) : (x & ~sign) + (y & ~sign);
  }

  private static List<Long> unravel(long flat, long[] shape) {
    var index = new Long[shape.length];
    for (int axis = shape.length - 1; axis >= 0; axis--) {
      index[axis] = flat % shape[axis];
      flat /= shape[axis];
    }
    return List.of(index);
  }

  private static String text(Tensor tensor, int index) {
    Number real = tensor.part(index, 0);
    return switch (tensor.type()) {
      case BOOL -> real.intValue() != 0 ? "True" : "False";
      case FLOAT16, BFLOAT16, FLOAT32, FLOAT64 ->
          NumberText.shortest(real.doubleValue(), tensor.type());
      case COMPLEX64 ->
          "(%s+%sj)".formatted(part(real), part(tensor.part(index, 1))).replace("+-", "-");
      default -> real.toString();
    };
  }

  private static String part(Number part) {
    return NumberText.shortest(part.doubleValue(), ElementType.FLOAT32).replaceAll("\\.0$", "");
  }

  @Override
  public String toString() {
    var errors = new StringJoiner(", ", "; largest errors: ", "").setEmptyValue("");
    absolute.ifPresent(error -> errors.add("absolute " + NumberText.brief(error)));
    relative.ifPresent(error -> errors.add("relative " + NumberText.brief(error)));
    ulp.ifPresent(error -> errors.add(String.format(Locale.ROOT, "ULP %,d", error)));
    return String.format(
        Locale.ROOT,
        "%,d of %,d values differ, first at %s: %s against %s%s",
        count,
        size,
        index,
        a,
        b,
        errors);
  }
}
