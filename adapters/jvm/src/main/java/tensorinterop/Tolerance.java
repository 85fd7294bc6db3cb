package tensorinterop;

/** When two values count as equal: {@code |a - b| <= atol + rtol * |b|}. */
public record Tolerance(double atol, double rtol) {
  /** The same bits, except that any NaN equals any NaN. */
  public static final Tolerance EXACT = new Tolerance(0, 0);

  public Tolerance {
    if (!(atol >= 0 && rtol >= 0)) {
      throw new IllegalArgumentException(
          "tolerances must be 0 or more, not atol " + atol + " and rtol " + rtol);
    }
  }

  /** Whether value {@code i} of {@code a} equals value {@code j} of {@code b}. */
  boolean accepts(Tensor a, int i, Tensor b, int j) {
    return a.type() == b.type() && a.bits(i) == b.bits(j)
        || accepts(a.part(i, 0), b.part(j, 0)) && accepts(a.part(i, 1), b.part(j, 1));
  }

  private boolean accepts(Number a, Number b) {
    if ((atol > 0 || rtol > 0) && Numbers.areFinite(a, b)) {
      return Numbers.distance(a, b) <= atol + rtol * Math.abs(b.doubleValue());
    }
    return Numbers.same(a, b);
  }
}
