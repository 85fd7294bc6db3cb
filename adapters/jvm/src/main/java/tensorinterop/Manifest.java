package tensorinterop;

import com.fasterxml.jackson.databind.JsonNode;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;

/**
 * What a {@code dl4j} export holds, as {@code schemas/exports.md} defines.
 *
 * @param digests the SHA-256 of each column, by name
 */
record Manifest(Layout layout, Map<String, String> digests, List<BatchFile> batches) {
  record BatchFile(Path file, int records) {}

  static Manifest read(Path path, Path folder) throws IOException {
    long bytes = Files.size(path);
    var columns = new ArrayList<Column>();
    var digests = new HashMap<String, String>();
    JsonNode json;
    List<BatchFile> batches;
    try {
      Limits.require("bytes of manifest", bytes, Limits.HEADER_BYTES);
      json = Json.parse(Files.readAllBytes(path));
      requireKind(json);
      for (JsonNode entry : json.path("columns")) {
        DType dtype = DType.parse(entry.path("dtype").asText());
        columns.add(new Column(entry.path("name").asText(), dtype, Json.shape(entry)));
        digests.put(entry.path("name").asText(), entry.path("sha256").asText());
      }
      batches = batches(json, folder);
    } catch (IOException | IllegalArgumentException e) {
      throw new IOException(path + ": " + e.getMessage(), e);
    }
    Encoding encoding = Encoding.fromJson(json.path("encoding"), path);
    return new Manifest(Layout.checked(columns, encoding, path), digests, batches);
  }

  private static void requireKind(JsonNode json) throws IOException {
    String kind = json.path("format").asText() + " version " + json.path("version");
    if (!kind.matches("dl4j version [12]")) {
      throw new IOException("expected dl4j version 1 or 2, found " + kind);
    }
    if (!json.path("kind").asText().equals("records")) {
      throw new IOException("expected an export of records, found " + json.path("kind"));
    }
  }

  private static List<BatchFile> batches(JsonNode json, Path folder) throws IOException {
    var batches = new ArrayList<BatchFile>();
    long total = 0;
    for (JsonNode entry : json.path("batches")) {
      JsonNode records = entry.path("records");
      Path file = folder.resolve(entry.path("files").path(0).asText()).normalize();
      if (!records.isInt() || records.intValue() < 1) {
        throw new IOException("expected a batch with a count of records, found " + entry);
      }
      if (!folder.equals(file.getParent())) {
        throw new IOException("the manifest lists a file outside " + folder + ": " + file);
      }
      batches.add(new BatchFile(file, records.intValue()));
      total += records.intValue();
    }
    if (total != Json.count(json.path("records"))) {
      throw new IOException(
          "it states %s records, but its batches hold %d".formatted(json.path("records"), total));
    }
    return batches;
  }
}
