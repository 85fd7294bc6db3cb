package tensorinterop;

import java.io.IOException;
import java.io.UncheckedIOException;
import java.nio.file.Path;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Map;
import java.util.StringJoiner;
import org.nd4j.linalg.api.ndarray.INDArray;

/**
 * Compares ND4J's arrays with a safetensors file that Python wrote. A difference is an {@link
 * AssertionError}, so that any test framework can use these.
 *
 * <pre>{@code
 * assertMatches(Path.of("fixture.safetensors"), "logits", net.outputSingle(input));
 * }</pre>
 */
public final class TensorAssertions {
  private TensorAssertions() {}

  /** The fixture's tensor of this name has the array's type, shape and bits. */
  public static void assertMatches(Path fixture, String name, INDArray actual) {
    assertMatches(fixture, name, actual, Tolerance.EXACT);
  }

  /** The same within a tolerance, whose relative part is a share of the fixture's value. */
  public static void assertMatches(
      Path fixture, String name, INDArray actual, Tolerance tolerance) {
    compare(fixture, Map.of(name, actual), false, tolerance);
  }

  /** The fixture has these tensors and no others. */
  public static void assertMatches(Path fixture, Map<String, INDArray> actual) {
    assertMatches(fixture, actual, Tolerance.EXACT);
  }

  public static void assertMatches(
      Path fixture, Map<String, INDArray> actual, Tolerance tolerance) {
    compare(fixture, actual, true, tolerance);
  }

  private static void compare(
      Path fixture, Map<String, INDArray> actual, boolean whole, Tolerance tolerance) {
    var report =
        new StringJoiner("\n  ", "the actual values against those in " + fixture + ":\n  ", "")
            .setEmptyValue("");
    try (var file = new Safetensors(fixture)) {
      List<String> names = file.names();
      var unmatched = new LinkedHashSet<>(names);
      boolean matchUnnamed =
          names.size() == 1 && actual.size() == 1 && (names.contains("") || actual.containsKey(""));
      for (Map.Entry<String, INDArray> entry : actual.entrySet()) {
        String name = matchUnnamed ? names.get(0) : entry.getKey();
        String label = "tensor \"" + entry.getKey() + "\": ";
        if (unmatched.remove(name)) {
          Difference.between(INDArrays.toTensor(entry.getValue()), file.get(name), tolerance)
              .ifPresent(difference -> report.add(label + difference));
        } else {
          report.add(label + "not in the file" + (whole ? "" : ", which has " + names));
        }
      }
      if (whole) {
        unmatched.forEach(name -> report.add("tensor \"" + name + "\": only in the file"));
      }
    } catch (IOException e) {
      throw new UncheckedIOException(e);
    }
    if (report.length() > 0) {
      throw new AssertionError(report.toString());
    }
  }
}
