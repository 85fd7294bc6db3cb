package tensorinterop.onnx;

import ai.onnxruntime.OnnxModelMetadata;
import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.ObjectMapper;
import java.io.IOException;
import java.util.ArrayList;
import java.util.Optional;
import tensorinterop.Encoding;

/** The encoding that a model's file states, and whether records have it. */
final class Encodings {
  private static final String DESCRIPTION_KEY = "interop.architecture";

  private Encodings() {}

  static Optional<Encoding> statedIn(OnnxModelMetadata metadata) throws IOException {
    String description = metadata.getCustomMetadataValue(DESCRIPTION_KEY).orElse("{}");
    JsonNode stated = new ObjectMapper().readTree(description).path("encoding");
    if (stated.isMissingNode() || stated.isNull()) {
      return Optional.empty();
    }
    if (!stated.path("name").isTextual()) {
      throw new IOException("expected an encoding with a name, found %.80s".formatted(stated));
    }
    var planes = new ArrayList<String>();
    stated.path("planes").forEach(plane -> planes.add(plane.asText()));
    return Optional.of(
        new Encoding(
            stated.path("name").textValue(),
            planes.isEmpty() ? null : planes,
            stated.path("first_row").textValue(),
            stated.path("outcome").textValue(),
            stated.path("symmetries").textValue(),
            stated.path("variant").textValue()));
  }

  /** Compares the facts that both state, but for symmetries. */
  static void require(Encoding wanted, Encoding found) {
    if (found.equals(Encoding.RAW)) {
      return;
    }
    requireSame("encoding", wanted.name(), found.name());
    requireSame("variant", wanted.variant(), found.variant());
    requireSame("first row", wanted.firstRow(), found.firstRow());
    requireSame("outcome", wanted.outcome(), found.outcome());
    requireSame("planes", wanted.planes(), found.planes());
  }

  private static void requireSame(String fact, Object wanted, Object found) {
    if (wanted != null && found != null && !wanted.equals(found)) {
      throw new IllegalArgumentException(
          "expected records with the %s %s, found %s; to run it all the same, give it plain tensors"
              .formatted(fact, wanted, found));
    }
  }
}
