package tensorinterop;

import com.fasterxml.jackson.databind.JsonNode;
import java.io.IOException;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Set;
import java.util.stream.Stream;

/**
 * What each column is to a trainer, as {@code schemas/examples.md} defines.
 *
 * @param inputs in the order in which a model takes them, and likewise {@code targets}
 * @param masks for a column, the stored column that masks it
 * @param classes for a column, the name of each of its numbers from 0
 */
public record Roles(
    List<String> inputs,
    List<String> targets,
    Map<String, String> masks,
    Map<String, List<String>> classes) {
  public Roles {
    inputs = List.copyOf(inputs);
    targets = List.copyOf(targets);
    masks = Map.copyOf(masks);
    classes = Map.copyOf(classes);
  }

  static Roles fromJson(JsonNode json) throws IOException {
    var masks = new HashMap<String, String>();
    var classes = new HashMap<String, List<String>>();
    require(json.isObject(), json);
    for (String key : List.of("masks", "classes")) {
      require(!json.has(key) || json.get(key).isObject(), json);
    }
    for (Map.Entry<String, JsonNode> mask : json.path("masks").properties()) {
      require(mask.getValue().isTextual(), json);
      masks.put(mask.getKey(), mask.getValue().textValue());
    }
    for (Map.Entry<String, JsonNode> named : json.path("classes").properties()) {
      classes.put(named.getKey(), names(named.getValue()));
    }
    return new Roles(names(json.path("inputs")), names(json.path("targets")), masks, classes);
  }

  private static List<String> names(JsonNode json) throws IOException {
    require(
        json.isMissingNode() || json.isArray() && Json.items(json).allMatch(JsonNode::isTextual),
        json);
    return Json.items(json).map(JsonNode::textValue).toList();
  }

  private static void require(boolean holds, JsonNode found) throws IOException {
    if (!holds) {
      throw new IOException("expected the roles of its columns, found %.120s".formatted(found));
    }
  }

  /** The inputs, the targets and their masks. */
  List<String> columns() {
    List<String> both = Stream.concat(inputs.stream(), targets.stream()).toList();
    return Stream.concat(both.stream(), both.stream().map(masks::get).filter(Objects::nonNull))
        .toList();
  }

  /** With only these inputs and targets, in this order. Null keeps all. */
  Roles select(List<String> someInputs, List<String> someTargets) {
    return new Roles(
        among("input", inputs, someInputs), among("target", targets, someTargets), masks, classes);
  }

  private static List<String> among(String role, List<String> all, List<String> some) {
    if (some != null && (!all.containsAll(some) || Set.copyOf(some).size() < some.size())) {
      throw new IllegalArgumentException(
          "expected distinct %ss among %s, found %s".formatted(role, all, some));
    }
    return some == null ? all : some;
  }

  /** Float32, or int64 for what may be a class or an index. */
  ElementType trainedType(Column column) {
    String name = column.name();
    boolean isLevel = column.dtype().bits() <= Short.SIZE && !classes.containsKey(name);
    boolean isWhole = inputs.contains(name) ? !isLevel : targets.contains(name);
    return column.dtype().isInteger() && isWhole ? ElementType.INT64 : ElementType.FLOAT32;
  }
}
