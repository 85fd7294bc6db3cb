package tensorinterop;

import java.nio.file.Path;
import java.util.LinkedHashMap;
import java.util.Map;
import org.nd4j.linalg.api.ndarray.INDArray;

/**
 * Compares ND4J's arrays with a safetensors file that Python wrote. A difference is an {@link
 * AssertionError}, so that any test framework can use these. {@link ArrayAssertions} takes Java's
 * own arrays.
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
    var tensors = new LinkedHashMap<String, Tensor>();
    actual.forEach((name, array) -> tensors.put(name, INDArrays.toTensor(array)));
    ArrayAssertions.compare(fixture, tensors, whole, tolerance);
  }
}
