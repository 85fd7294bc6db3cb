package tensorinterop;

import java.math.BigDecimal;
import java.math.MathContext;
import java.math.RoundingMode;
import java.util.Locale;

/** Numbers spelled as Python spells them, so that a difference reads alike in every language. */
final class NumberText {
  private NumberText() {}

  /** With three significant digits. */
  static String brief(double value) {
    return Double.isFinite(value) ? spell(rounded(value, 3), 3, "") : special(value);
  }

  /** With the fewest digits that tell it from the other values of its type. */
  static String shortest(double value, ElementType type) {
    if (!Double.isFinite(value) || value == 0) {
      return special(value);
    }
    int digits = 1;
    while (narrowed(rounded(value, digits).doubleValue(), type) != value) {
      digits++;
    }
    int limit = type == ElementType.FLOAT16 ? 3 : type == ElementType.FLOAT64 ? 16 : 6;
    return spell(rounded(value, digits), limit, ".0");
  }

  private static double narrowed(double value, ElementType type) {
    return switch (type) {
      case FLOAT64 -> value;
      case FLOAT16 -> Halves.fromBits(Halves.toBits(value));
      default -> (float) value;
    };
  }

  private static BigDecimal rounded(double value, int digits) {
    return new BigDecimal(value)
        .round(new MathContext(digits, RoundingMode.HALF_EVEN))
        .stripTrailingZeros();
  }

  /** With an exponent if that is below -4 or reaches the limit. {@code whole} ends an integer. */
  private static String spell(BigDecimal value, int limit, String whole) {
    int exponent = value.precision() - value.scale() - 1;
    if (exponent >= -4 && exponent < limit) {
      return value.toPlainString() + (value.scale() <= 0 ? whole : "");
    }
    String digits = value.scaleByPowerOfTen(-exponent).toPlainString();
    return String.format(Locale.ROOT, "%se%+03d", digits, exponent);
  }

  private static String special(double value) {
    return String.valueOf(value).replace("Infinity", "inf").replace("NaN", "nan");
  }
}
