package tensorinterop;

import java.io.IOException;
import java.io.UncheckedIOException;
import java.nio.file.Path;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Map;
import java.util.StringJoiner;

/**
 * Compares Java's own arrays, or {@link Tensor}s, with a safetensors file that Python wrote. It
 * does not need ND4J. A difference is an {@link AssertionError}, which suits any test framework.
 *
 * <pre>{@code
 * assertMatches(Path.of("fixture.safetensors"), "logits", new float[][] {{1, 2}, {3, 4}});
 * }</pre>
 *
 * <p>An array holds booleans or any primitive numbers. A nested one has its own shape, and a flat
 * one is row-major in the fixture's shape.
 */
public final class ArrayAssertions {
  private ArrayAssertions() {}

  /** The fixture's tensor of this name has the array's type, shape and bits. */
  public static void assertMatches(Path fixture, String name, Object actual) {
    assertMatches(fixture, name, actual, Tolerance.EXACT);
  }

  /** The same within a tolerance, whose relative part is a share of the fixture's value. */
  public static void assertMatches(Path fixture, String name, Object actual, Tolerance tolerance) {
    compare(fixture, Map.of(name, actual), false, tolerance);
  }

  /** The fixture has these tensors and no others. */
  public static void assertMatches(Path fixture, Map<String, ?> actual) {
    assertMatches(fixture, actual, Tolerance.EXACT);
  }

  public static void assertMatches(Path fixture, Map<String, ?> actual, Tolerance tolerance) {
    compare(fixture, actual, true, tolerance);
  }

  private static String label(String name) {
    return name.isEmpty() ? "the tensor: " : "tensor '" + name + "': ";
  }

  static void compare(Path fixture, Map<String, ?> actual, boolean whole, Tolerance tolerance) {
    var report =
        new StringJoiner("\n  ", "the actual values against those in " + fixture + ":\n  ", "")
            .setEmptyValue("");
    try (var file = new Safetensors(fixture)) {
      List<String> names = file.names();
      var unmatched = new LinkedHashSet<>(names);
      boolean matchUnnamed =
          names.size() == 1 && actual.size() == 1 && (names.contains("") || actual.containsKey(""));
      for (Map.Entry<String, ?> entry : actual.entrySet()) {
        String name = matchUnnamed ? names.get(0) : entry.getKey();
        String label = label(entry.getKey());
        if (unmatched.remove(name)) {
          Tensor expected = file.get(name);
          Difference.between(PlainArrays.toTensor(entry.getValue(), expected), expected, tolerance)
              .ifPresent(difference -> report.add(label + difference));
        } else {
          report.add(label + "not in the file" + (whole ? "" : ", which has " + names));
        }
      }
      if (whole) {
        unmatched.forEach(name -> report.add(label(name) + "only in the file"));
      }
    } catch (IOException e) {
      throw new UncheckedIOException(e);
    }
    if (report.length() > 0) {
      throw new AssertionError(report.toString());
    }
  }
}
