package tensorinterop;

import java.util.Collections;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.function.Function;
import java.util.stream.Stream;

/**
 * A batch of {@code schemas/examples.md}'s training values, which the caller owns. Each tensor is
 * float32 or int64, and has the rows as its first axis. A timed stream is [n, size, time].
 *
 * @param inputs by name, in the order in which a model takes them; likewise {@code targets}
 * @param masks by the name of what they mask
 * @param extras the columns that the loader was asked for
 * @param index each row's position in the dataset
 */
public record ExampleBatch(
    Map<String, Tensor> inputs,
    Map<String, Tensor> targets,
    Map<String, Tensor> masks,
    List<ExtraColumn> extras,
    long[] index) {
  /**
   * @param mask gives null for an input or a target that has none
   */
  static ExampleBatch of(
      Roles roles,
      Function<String, Tensor> values,
      Function<String, Tensor> mask,
      List<ExtraColumn> extras,
      long[] index) {
    List<String> both = Stream.concat(roles.inputs().stream(), roles.targets().stream()).toList();
    return new ExampleBatch(
        named(roles.inputs(), values),
        named(roles.targets(), values),
        named(both, mask),
        extras,
        index);
  }

  private static Map<String, Tensor> named(List<String> names, Function<String, Tensor> tensor) {
    var tensors = new LinkedHashMap<String, Tensor>();
    names.forEach(name -> tensors.computeIfAbsent(name, tensor));
    return Collections.unmodifiableMap(tensors);
  }

  /** The number of rows. */
  public int size() {
    return index.length;
  }
}
