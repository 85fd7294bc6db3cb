package tensorinterop;

import java.math.BigDecimal;
import java.math.BigInteger;

/** Compares numbers of any class without rounding them first. */
final class Numbers {
  private Numbers() {}

  /** Any NaN is the same as any other, and 0.0 is not -0.0. */
  static boolean same(Number a, Number b) {
    // Unequal doubles prove a difference, but equal ones may have been rounded.
    return Double.compare(a.doubleValue(), b.doubleValue()) == 0
        && (!Double.isFinite(a.doubleValue()) || exact(a).compareTo(exact(b)) == 0);
  }

  /** |a - b| of finite numbers. That of two integers is rounded only after it is taken. */
  static double distance(Number a, Number b) {
    return a instanceof BigInteger x && b instanceof BigInteger y
        ? x.subtract(y).abs().doubleValue()
        : Math.abs(a.doubleValue() - b.doubleValue());
  }

  static boolean areFinite(Number a, Number b) {
    return Double.isFinite(a.doubleValue()) && Double.isFinite(b.doubleValue());
  }

  private static BigDecimal exact(Number number) {
    return number instanceof Double || number instanceof Float
        ? new BigDecimal(number.doubleValue())
        : new BigDecimal(number.toString());
  }
}
