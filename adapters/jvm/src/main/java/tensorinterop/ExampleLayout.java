package tensorinterop;

import java.io.IOException;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;
import org.apache.arrow.vector.FieldVector;
import org.apache.arrow.vector.UInt4Vector;

/** The columns of a dataset of examples, with their roles. */
record ExampleLayout(List<Column> columns, Roles roles) implements TableLayout {
  private static final int MAX_CLASSES = 1 << 20;

  static ExampleLayout of(ArrowFile file) throws IOException {
    file.requireKind("examples", "1");
    Checksums.requireUsable(file);
    ExampleLayout layout;
    try {
      String roles = file.schema().getCustomMetadata().getOrDefault("interop.roles", "{}");
      layout =
          new ExampleLayout(
              ArrowColumns.describe(file.schema()), Roles.fromJson(Json.parse(roles)));
      layout.requireSoundRoles();
    } catch (IOException | IllegalArgumentException e) {
      throw new IOException(file.path() + ": " + e.getMessage(), e);
    }
    Column.requireSound(layout.columns, file.path());
    return layout;
  }

  private void requireSoundRoles() throws IOException {
    List<String> names = roles.columns();
    if (roles.inputs().isEmpty()
        || Set.copyOf(names).size() < names.size()
        || !roles.targets().containsAll(roles.masks().keySet())
        || names.stream().anyMatch(name -> column(name).dtype().bits() == 0)) {
      throw new IOException(
          "expected an input, masks only for targets, and distinct columns of numbers; found "
              + this);
    }
    for (Map.Entry<String, String> masked : roles.masks().entrySet()) {
      Column mask = column(masked.getValue());
      Column target = column(masked.getKey());
      if (!mask.isScalar() && !mask.shape().equals(target.shape())) {
        throw new IOException("expected " + mask + " to be a scalar or shaped like " + target);
      }
    }
    for (Map.Entry<String, List<String>> named : roles.classes().entrySet()) {
      Column column = column(named.getKey());
      int count = named.getValue().size();
      if (!column.isScalar() || !column.dtype().isInteger() || count < 1 || count > MAX_CLASSES) {
        throw new IOException(
            "expected 1 to 2^20 classes of one integer, found " + count + " of " + column);
      }
    }
  }

  @Override
  public String kind() {
    return "examples";
  }

  /** Copies these columns of the rows, and checks their roles and, if asked, their checksums. */
  List<ExtraColumn> read(Store.Rows rows, List<Column> wanted, boolean verify) throws IOException {
    UInt4Vector stored = verify ? Checksums.storedIn(rows.file()) : null;
    var read = new HashMap<Column, ExtraColumn>();
    for (Column column : stored == null ? wanted : columns) {
      FieldVector vector = rows.file().batch().getVector(column.name());
      read.put(column, ArrowColumns.extra(vector, column, rows.first(), rows.count()));
    }
    var cells = new ExtraCells();
    var checksums = new Checksums();
    for (int row = 0; stored != null && row < rows.count(); row++) {
      for (ExtraColumn values : read.values()) {
        checksums.add(cells.encode(values, row));
      }
      if (!checksums.matches(stored, rows.first() + row)) {
        throw Checksums.mismatch(rows.file().path(), "example", rows.number() + row);
      }
    }
    List<String> trained = roles.columns();
    for (Column column : wanted) {
      if (column.isScalar() && trained.contains(column.name())) {
        requireFit(read.get(column), rows);
      }
    }
    return wanted.stream().map(read::get).toList();
  }

  private void requireFit(ExtraColumn values, Store.Rows rows) throws IOException {
    Column column = values.column();
    List<String> classes = roles.classes().get(column.name());
    for (int row = 0; row < values.size(); row++) {
      byte[] value = values.bytes(row);
      long number = value == null || classes == null ? 0 : column.dtype().integerAt(value, 0);
      if (value == null || classes != null && (number < 0 || number >= classes.size())) {
        throw new IOException(
            "%s: example %d (counting from 0): expected %s in %s, found %s; write the file again"
                .formatted(
                    rows.file().path(),
                    rows.number() + row,
                    classes == null ? "a value" : "a class from 0 to " + (classes.size() - 1),
                    column.name(),
                    value == null ? "null" : number));
      }
    }
  }

  @Override
  public String toString() {
    return "examples of %s with %.400s".formatted(columns, roles);
  }
}
