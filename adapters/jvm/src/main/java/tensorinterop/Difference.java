package tensorinterop;

import java.util.Optional;
import java.util.StringJoiner;

/**
 * How two tensors differ, as {@code schemas/tensors.md} defines. It does not need ND4J.
 *
 * @param values empty if the shapes differ, or only the types do
 * @param cause the usual mistake that explains every value, such as {@code transposed}
 */
public record Difference(
    Tensor a, Tensor b, Optional<DifferingValues> values, Optional<String> cause) {
  /** Nothing if they are equal. A relative tolerance is a share of {@code b}. */
  public static Optional<Difference> between(Tensor a, Tensor b, Tolerance tolerance) {
    Optional<DifferingValues> values =
        a.hasShapeOf(b) ? DifferingValues.between(a, b, tolerance) : Optional.empty();
    if (values.isPresent() || !a.hasShapeOf(b)) {
      return Optional.of(new Difference(a, b, values, Causes.find(a, b, tolerance)));
    }
    return a.type() == b.type()
        ? Optional.empty()
        : Optional.of(new Difference(a, b, values, Optional.empty()));
  }

  @Override
  public String toString() {
    var facts = new StringJoiner("; ");
    if (a.type() != b.type()) {
      facts.add("dtype " + a.type() + " against " + b.type());
    }
    if (!a.hasShapeOf(b)) {
      facts.add("shape " + a.shapeText() + " against " + b.shapeText());
    }
    values.ifPresent(found -> facts.add(found.toString()));
    cause.ifPresent(found -> facts.add("likely cause: " + found));
    return facts.toString();
  }
}
