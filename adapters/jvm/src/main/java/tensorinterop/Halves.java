package tensorinterop;

/** IEEE binary16, which Java 17 lacks. */
final class Halves {
  private static final double LARGEST = 65504;
  private static final int MIN_EXPONENT = -14;
  private static final int FRACTION_BITS = 10;

  private Halves() {}

  static double fromBits(int bits) {
    int exponent = bits >> FRACTION_BITS & 31;
    int fraction = bits & 1023;
    double size =
        switch (exponent) {
          case 0 -> Math.scalb((double) fraction, -24);
          case 31 -> fraction == 0 ? Double.POSITIVE_INFINITY : Double.NaN;
          default -> Math.scalb(1024.0 + fraction, exponent - 25);
        };
    return (bits & 0x8000) == 0 ? size : -size;
  }

  /** The nearest value; a tie goes to the even one. */
  static int toBits(double value) {
    int sign = Double.doubleToRawLongBits(value) < 0 ? 0x8000 : 0;
    if (Double.isNaN(value)) {
      return sign | 0x7E00;
    }
    double size = Math.min(Math.abs(value), 2 * LARGEST);
    int exponent = Math.max(Math.getExponent(size), MIN_EXPONENT);
    // The leading 1 of a normal value, and any carry from rounding, add to the exponent's field.
    int steps = (int) Math.rint(Math.scalb(size, FRACTION_BITS - exponent));
    return sign | Math.min((exponent - MIN_EXPONENT << FRACTION_BITS) + steps, 0x7C00);
  }
}
