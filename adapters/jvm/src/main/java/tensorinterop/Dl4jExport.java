package tensorinterop;

import com.fasterxml.jackson.databind.JsonNode;
import java.io.IOException;
import java.nio.file.Path;
import java.util.Iterator;
import java.util.List;
import org.apache.arrow.vector.VectorSchemaRoot;
import org.nd4j.linalg.dataset.MultiDataSet;

/**
 * Reads a {@code dl4j} export through ND4J, in the order of its manifest and with its extra
 * columns. To train on one, DL4J's own {@code FileMultiDataSetIterator} is enough.
 */
public final class Dl4jExport implements RecordReader {
  private final Path folder;
  private final List<Column> columns;
  private final Encoding encoding;
  private final Iterator<JsonNode> batches;
  private final ArrowFile sideFile;
  private long records;

  private Dl4jExport(Path folder) throws IOException {
    this.folder = folder;
    Path path = beside(".manifest.json");
    JsonNode manifest = Json.MAPPER.readTree(path.toFile());
    String kind = manifest.path("format").asText() + " version " + manifest.path("version");
    if (!kind.equals("dl4j version 1")) {
      throw new IOException(path + ": expected dl4j version 1, found " + kind);
    }
    columns = Json.items(manifest.path("columns")).map(Dl4jExport::column).toList();
    Column.requireCanonical(columns, path);
    encoding = Encoding.fromJson(manifest.path("encoding"), path);
    batches = manifest.path("batches").iterator();
    sideFile = columns.size() > Column.CORE ? new ArrowFile(beside(".extras.arrow")) : null;
  }

  public static Dl4jExport open(Path folder) throws IOException {
    return new Dl4jExport(folder.toRealPath());
  }

  private static Column column(JsonNode entry) {
    DType dtype = DType.parse(entry.path("dtype").asText());
    return new Column(entry.path("name").asText(), dtype, Json.shape(entry));
  }

  private Path beside(String suffix) {
    return folder.resolveSibling(folder.getFileName() + suffix);
  }

  @Override
  public List<Column> columns() {
    return columns;
  }

  @Override
  public Encoding encoding() {
    return encoding;
  }

  @Override
  public RecordBatch read() throws IOException {
    if (!batches.hasNext()) {
      return null;
    }
    JsonNode listed = batches.next();
    int rows = listed.path("records").asInt();
    Path file = folder.resolve(listed.path("files").path(0).asText()).normalize();
    if (!folder.equals(file.getParent())) {
      throw new IOException(file + ": the manifest lists a file outside " + folder);
    }
    List<ExtraColumn> extras = readExtras(rows);
    var data = new MultiDataSet();
    RecordBatch batch;
    try {
      data.load(file.toFile());
      batch = MultiDataSets.toBatch(data, columns, extras, records);
    } catch (InexactValueException e) {
      throw e;
    } catch (IOException | RuntimeException e) {
      throw new IOException(file + ": " + e, e);
    }
    MultiDataSets.release(data);
    if (batch.size() != rows) {
      throw new IOException(file + ": expected " + rows + " records, found " + batch.size());
    }
    records += rows;
    return batch;
  }

  private List<ExtraColumn> readExtras(int rows) throws IOException {
    if (sideFile == null) {
      return List.of();
    }
    VectorSchemaRoot side = sideFile.batch();
    List<Column> extras = columns.subList(Column.CORE, columns.size());
    if (!sideFile.advance()
        || side.getRowCount() != rows
        || !ArrowColumns.describe(side.getSchema()).equals(extras)) {
      throw new IOException(beside(".extras.arrow") + ": it does not match the manifest");
    }
    return extras.stream()
        .map(column -> ArrowColumns.extra(side.getVector(column.name()), column, 0, rows))
        .toList();
  }

  @Override
  public void close() throws IOException {
    if (sideFile != null) {
      sideFile.close();
    }
  }
}
