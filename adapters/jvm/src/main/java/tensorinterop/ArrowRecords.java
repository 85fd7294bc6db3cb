package tensorinterop;

import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Comparator;
import java.util.Iterator;
import java.util.List;
import java.util.Map;
import java.util.regex.Pattern;
import org.apache.arrow.vector.FieldVector;
import org.apache.arrow.vector.VectorSchemaRoot;
import org.apache.arrow.vector.types.pojo.Schema;

/**
 * Reads canonical records from an Arrow file or a folder of shards. It does not need ND4J.
 *
 * <p>Arrow requires the JVM flag {@code --add-opens=java.base/java.nio=ALL-UNNAMED}.
 */
public final class ArrowRecords implements RecordReader {
  private static final int BATCH_ROWS = 256;
  private static final Pattern DIGITS = Pattern.compile("[0-9]+");

  private final Iterator<Path> shards;
  private List<Column> columns;
  private String encoding;
  private Path path;
  private ArrowFile file;
  private int nextRow;

  private ArrowRecords(List<Path> shards) throws IOException {
    this.shards = shards.iterator();
    openNextShard();
  }

  public static ArrowRecords open(Path path) throws IOException {
    if (!Files.isDirectory(path)) {
      return new ArrowRecords(List.of(path));
    }
    try (var entries = Files.list(path)) {
      List<Path> shards =
          entries
              .filter(entry -> entry.getFileName().toString().matches("[^.].*\\.arrow"))
              .sorted(Comparator.comparing(ArrowRecords::withNumbersPadded))
              .toList();
      if (shards.isEmpty()) {
        throw new IOException(path + ": found no .arrow file in it");
      }
      return new ArrowRecords(shards);
    }
  }

  private static String withNumbersPadded(Path shard) {
    return DIGITS
        .matcher(shard.getFileName().toString())
        .replaceAll(n -> "0".repeat(Math.max(0, 20 - n.group().length())) + n.group());
  }

  @Override
  public List<Column> columns() {
    return columns;
  }

  @Override
  public RecordBatch read() throws IOException {
    while (nextRow == file.batch().getRowCount()) {
      if (file.advance()) {
        nextRow = 0;
        if (file.batch().getFieldVectors().stream().anyMatch(ArrowColumns::hasNullTensors)) {
          throw new IOException(path + ": a tensor column has nulls");
        }
      } else if (shards.hasNext()) {
        file.close();
        openNextShard();
      } else {
        return null;
      }
    }
    int first = nextRow;
    nextRow = Math.min(first + BATCH_ROWS, file.batch().getRowCount());
    return copy(file.batch(), first, nextRow - first);
  }

  private RecordBatch copy(VectorSchemaRoot batch, int first, int rows) {
    FieldVector outcomes = batch.getVector("outcome");
    float[] outcome = ArrowColumns.floats(outcomes, columns.get(2), first, rows);
    var mask = new float[rows];
    for (int row = 0; row < rows; row++) {
      if (outcomes.isNull(first + row)) {
        outcome[row] = 0;
      } else {
        mask[row] = 1;
      }
    }
    return new RecordBatch(
        ArrowColumns.floats(batch.getVector("planes"), columns.get(0), first, rows),
        ArrowColumns.floats(batch.getVector("policy"), columns.get(1), first, rows),
        outcome,
        mask,
        columns.stream()
            .skip(Column.CORE)
            .map(column -> ArrowColumns.extra(batch.getVector(column.name()), column, first, rows))
            .toList());
  }

  private void openNextShard() throws IOException {
    path = shards.next();
    file = new ArrowFile(path);
    nextRow = 0;
    try {
      adopt(file.batch().getSchema());
    } catch (IOException e) {
      file.close();
      throw e;
    }
  }

  private void adopt(Schema schema) throws IOException {
    Map<String, String> metadata = schema.getCustomMetadata();
    String kind = metadata.get("interop.kind") + " version " + metadata.get("interop.version");
    if (!kind.equals("records version 1")) {
      throw new IOException(path + ": expected records version 1, found " + kind);
    }
    List<Column> found = ArrowColumns.describe(schema);
    Column.requireCanonical(found, path);
    String foundEncoding =
        Json.MAPPER.readTree(metadata.getOrDefault("interop.encoding", "")).path("name").asText();
    if (columns != null && !(columns.equals(found) && encoding.equals(foundEncoding))) {
      throw new IOException(
          "%s: expected %s records of %s, found %s records of %s"
              .formatted(path, encoding, columns, foundEncoding, found));
    }
    columns = found;
    encoding = foundEncoding;
  }

  @Override
  public void close() throws IOException {
    file.close();
  }
}
