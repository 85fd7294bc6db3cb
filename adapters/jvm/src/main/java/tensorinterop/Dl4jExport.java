package tensorinterop;

import java.io.IOException;
import java.nio.file.Path;
import java.util.Iterator;
import java.util.List;
import java.util.Map;
import org.apache.arrow.vector.VectorSchemaRoot;
import org.nd4j.linalg.dataset.api.MultiDataSet;

/**
 * Reads a {@code dl4j} export through ND4J, in the order of its manifest and with its extra
 * columns. To train on one, DL4J's own {@code FileMultiDataSetIterator} is enough.
 */
public final class Dl4jExport implements RecordReader {
  private final Path folder;
  private final Manifest manifest;
  private final Iterator<Manifest.BatchFile> batches;
  private final ArrowFile sideFile;
  private final ReadAhead files;
  private final Nd4jValues values;
  private final Digester digester;

  private Dl4jExport(Path folder) throws IOException {
    this.folder = folder;
    manifest = Manifest.read(beside(".manifest.json"), folder);
    batches = manifest.batches().iterator();
    sideFile = columns().size() > Column.CORE ? new ArrowFile(beside(".extras.arrow")) : null;
    files = new ReadAhead(manifest.batches().stream().map(Manifest.BatchFile::file).toList());
    values = new Nd4jValues(columns());
    digester = new Digester(columns());
  }

  public static Dl4jExport open(Path folder) throws IOException {
    return new Dl4jExport(folder.toRealPath());
  }

  private Path beside(String suffix) {
    return folder.resolveSibling(folder.getFileName() + suffix);
  }

  @Override
  public List<Column> columns() {
    return manifest.layout().columns();
  }

  @Override
  public Encoding encoding() {
    return manifest.layout().encoding();
  }

  /**
   * @throws IOException if a file is damaged; or, after the last batch, if a column does not have
   *     the digest that the manifest states
   * @throws InexactValueException if a value or a mask is one that no export holds
   */
  @Override
  public RecordBatch read() throws IOException {
    RecordView view = readUnchecked();
    if (view != null) {
      digester.add(view);
      return view.copy(encoding());
    }
    Map<String, String> found = digester.finish().columns();
    for (Column column : columns()) {
      if (!found.get(column.name()).equals(manifest.digests().get(column.name()))) {
        throw new IOException(
            "%s: the values of %s do not match the digest in its manifest; restore it or export again"
                .formatted(folder, column.name()));
      }
    }
    return null;
  }

  /** The next batch or null, with no look at the digests. It is valid until the next call. */
  RecordView readUnchecked() throws IOException {
    if (!batches.hasNext()) {
      return null;
    }
    Manifest.BatchFile listed = batches.next();
    MultiDataSet data = files.next();
    try {
      int rows = listed.records();
      List<ExtraColumn> extras = readExtras(rows);
      List<ExtraColumn> weights = TrainingValues.areDerived(columns()) ? extras : List.of();
      return values.of(data, TrainingValues.policyMask(weights, rows), extras);
    } catch (IllegalArgumentException e) {
      throw new IOException(listed.file() + ": " + e.getMessage(), e);
    } finally {
      MultiDataSets.release(data);
    }
  }

  private List<ExtraColumn> readExtras(int rows) throws IOException {
    if (sideFile == null) {
      return List.of();
    }
    List<Column> extras = manifest.layout().extras();
    if (!hasColumns(extras) || !sideFile.advance() || sideFile.batch().getRowCount() != rows) {
      throw new IOException(sideFile.path() + ": it does not match the manifest");
    }
    VectorSchemaRoot side = sideFile.batch();
    return extras.stream()
        .map(column -> ArrowColumns.extra(side.getVector(column.name()), column, 0, rows))
        .toList();
  }

  private boolean hasColumns(List<Column> extras) throws IOException {
    try {
      return ArrowColumns.describe(sideFile.schema()).equals(extras);
    } catch (IOException e) {
      throw new IOException(sideFile.path() + ": " + e.getMessage(), e);
    }
  }

  @Override
  public void close() throws IOException {
    files.close();
    values.close();
    if (sideFile != null) {
      sideFile.close();
    }
  }
}
