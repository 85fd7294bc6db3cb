package tensorinterop;

import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.node.ObjectNode;
import java.util.HashMap;
import java.util.HexFormat;
import java.util.Map;
import java.util.TreeMap;

/**
 * Which records of a replay buffer an epoch has: {@code schemas/buffer.md}.
 *
 * @param time that of the write with the first record, and likewise {@code writer}
 * @param row the first record's within that write
 * @param writers the time of each one's last write
 */
record BufferView(long records, long time, long writer, int row, Map<Long, Long> writers) {
  static final BufferView EMPTY = new BufferView(0, 0, 0, 0, Map.of());

  static BufferView fromJson(JsonNode json) {
    JsonNode first = json.path("first");
    var writers = new HashMap<Long, Long>();
    for (Map.Entry<String, JsonNode> last : json.path("writers").properties()) {
      writers.put(HexFormat.fromHexDigitsToLong(last.getKey()), Json.count(last.getValue()));
    }
    var view =
        new BufferView(
            Json.count(json.path("records")),
            Json.count(first.path(0)),
            HexFormat.fromHexDigitsToLong(first.path(1).asText()),
            first.path(2).isInt() ? first.path(2).intValue() : -1,
            writers);
    if (view.records < 1 || view.time < 0 || view.row < 0) {
      throw new IllegalArgumentException("expected a buffer's view, found %.200s".formatted(json));
    }
    return view;
  }

  JsonNode toJson() {
    HexFormat hex = HexFormat.of();
    ObjectNode json = Json.MAPPER.createObjectNode().put("records", records);
    json.putArray("first").add(time).add(hex.toHexDigits(writer)).add(row);
    ObjectNode lasts = json.putObject("writers");
    new TreeMap<>(writers).forEach((each, last) -> lasts.put(hex.toHexDigits(each), last));
    return json;
  }

  boolean startsWith(IndexEntry write) {
    return write.time() == time && write.writer() == writer && row < write.rows();
  }

  boolean has(IndexEntry write) {
    return (write.time() > time || write.time() == time && write.writer() >= writer)
        && write.time() <= writers.getOrDefault(write.writer(), -1L);
  }
}
