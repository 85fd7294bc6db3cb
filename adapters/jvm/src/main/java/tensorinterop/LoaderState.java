package tensorinterop;

import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.node.ObjectNode;
import java.io.IOException;
import java.util.Map;

/**
 * Where a loop starts.
 *
 * @param position how many rows of the rank's share have been taken
 * @param view the epoch's records, within an epoch of a followed buffer; otherwise null
 */
record LoaderState(long epoch, long position, BufferView view) {
  /** {@code data} tells one dataset from another, as far as the order depends on it. */
  String toJson(Order.Settings settings, Map.Entry<String, Long> data) {
    ObjectNode json = Json.MAPPER.createObjectNode().put("epoch", epoch).put("position", position);
    json.set("settings", describe(settings, data));
    if (view != null && position > 0) {
      json.set("view", view.toJson());
    }
    return json.toString();
  }

  /** All ranks take equally much, so one's state serves them all. */
  private static ObjectNode describe(Order.Settings settings, Map.Entry<String, Long> data) {
    ObjectNode json = Json.MAPPER.valueToTree(settings);
    json.remove("rank");
    return json.put(data.getKey(), data.getValue());
  }

  static JsonNode parse(String state) {
    try {
      return Json.parse(state);
    } catch (IOException e) {
      throw new IllegalArgumentException("expected a loader's state: " + e.getMessage(), e);
    }
  }

  static LoaderState fromJson(
      JsonNode json, Order.Settings settings, Map.Entry<String, Long> data) {
    long epoch = Json.count(json.path("epoch"));
    long position = Json.count(json.path("position"));
    if (epoch < 0 || position < 0) {
      throw new IllegalArgumentException("expected a loader's state, found %.200s".formatted(json));
    }
    for (Map.Entry<String, JsonNode> own : describe(settings, data).properties()) {
      JsonNode saved = json.path("settings").path(own.getKey());
      if (!saved.toString().equals(own.getValue().toString())) {
        throw new IllegalArgumentException(
            "the state has %s %s, and this loader %s; open it alike, or call setEpoch(%d)"
                .formatted(
                    own.getKey(),
                    saved.isMissingNode() ? "unset" : saved,
                    own.getValue(),
                    epoch));
      }
    }
    return new LoaderState(
        epoch, position, json.has("view") ? BufferView.fromJson(json.get("view")) : null);
  }
}
