package tensorinterop.layers;

import java.io.Serializable;
import java.util.List;
import java.util.Map;

/** Steps of arithmetic on named tensors. {@link Operators} gives each its meaning. */
@SuppressWarnings("serial")
record Program(List<String> inputs, List<Step> steps, List<String> outputs)
    implements Serializable {

  /** An input that is left out has an empty name. Only a loop has a body. */
  record Step(
      String op,
      List<String> inputs,
      List<String> outputs,
      Map<String, Object> options,
      Program body)
      implements Serializable {

    /** A list, or one number. JSON has no infinity, so a number may be text. */
    double[] numbers(String option) {
      Object value = options.get(option);
      List<?> items = value instanceof List<?> list ? list : List.of(value);
      return items.stream().mapToDouble(item -> Double.parseDouble(item.toString())).toArray();
    }

    int integer(String option, int otherwise) {
      return options.containsKey(option) ? (int) numbers(option)[0] : otherwise;
    }

    String text(String option) {
      return String.valueOf(options.get(option));
    }
  }
}
