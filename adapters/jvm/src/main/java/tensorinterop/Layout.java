package tensorinterop;

import com.fasterxml.jackson.databind.JsonNode;
import java.io.IOException;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.stream.Stream;
import org.apache.arrow.vector.types.pojo.Schema;

/** The columns and encoding of a dataset of records, and the Arrow schema for them. */
record Layout(List<Column> columns, Encoding encoding) implements TableLayout {
  private static final Roles ROLES =
      new Roles(List.of("planes"), List.of("policy", "outcome"), Map.of(), Map.of());

  /** Refuses columns that {@code schemas/records.md} does not allow, and completes the encoding. */
  static Layout checked(List<Column> columns, Encoding encoding, Path source) throws IOException {
    Column.requireCanonical(columns, source);
    Column.requireSound(columns, source);
    var layout = new Layout(List.copyOf(columns), encoding);
    Geometry shapes = layout.geometry();
    return new Layout(
        layout.columns, encoding.completed(shapes.planes(), shapes.isSquareWithPass()));
  }

  /** Also refuses an encoding that is misspelt or does not fit, which a reader takes. */
  static Layout toWrite(List<Column> columns, Encoding encoding, Path target) throws IOException {
    Layout layout = checked(columns, encoding, target);
    try {
      encoding.requireWritable(layout);
    } catch (IOException e) {
      throw new IOException(target + ": " + e.getMessage(), e);
    }
    return layout;
  }

  static Layout of(ArrowFile file) throws IOException {
    file.requireKind("records", "1", "2", ScaledPlanes.VERSION);
    return statedIn(file);
  }

  /** Whatever the file's kind. */
  static Layout statedIn(ArrowFile file) throws IOException {
    Checksums.requireUsable(file);
    Schema schema = file.schema();
    List<Column> columns;
    JsonNode encoding;
    try {
      columns = ArrowColumns.describe(schema);
      columns = ScaledPlanes.areIn(file) ? ScaledPlanes.joined(columns) : columns;
      encoding = Json.parse(schema.getCustomMetadata().getOrDefault("interop.encoding", ""));
    } catch (IOException e) {
      throw new IOException(file.path() + ": " + e.getMessage(), e);
    }
    return checked(columns, Encoding.fromJson(encoding, file.path()), file.path());
  }

  /** The columns of a file: these, and then the checksums. */
  List<Column> stored() {
    return Stream.concat(columns.stream(), Stream.of(Column.of(Checksums.COLUMN, DType.UINT32)))
        .toList();
  }

  Schema schema() {
    return schema(stored(), "records", encoding.version());
  }

  /** That of the file that marks a replay buffer. */
  Schema bufferSchema() {
    return schema(columns, "buffer", "2");
  }

  private Schema schema(List<Column> fields, String kind, String version) {
    return new Schema(
        fields.stream().map(ArrowColumns::field).toList(),
        Map.of(
            "interop.kind", kind,
            "interop.version", version,
            "interop.encoding", encoding.toJson().toString()));
  }

  @Override
  public String kind() {
    return "records";
  }

  @Override
  public Roles roles() {
    return ROLES;
  }

  Layout withPlanes(DType dtype) {
    var changed = new ArrayList<>(columns);
    changed.set(0, new Column("planes", dtype, planes().shape()));
    return new Layout(List.copyOf(changed), encoding);
  }

  Column planes() {
    return columns.get(0);
  }

  Column policy() {
    return columns.get(1);
  }

  List<Column> extras() {
    return columns.subList(Column.CORE, columns.size());
  }

  Column extra(String name) {
    return extras().stream()
        .filter(column -> column.name().equals(name))
        .findAny()
        .orElseThrow(
            () ->
                new IllegalArgumentException(
                    "no extra column is named " + name + "; the records have " + extras()));
  }

  Geometry geometry() {
    List<Integer> shape = planes().shape();
    return new Geometry(shape.get(0), shape.get(1), shape.get(2), policy().size());
  }

  /** A block of the shuffle, or the whole fraction of one that stays within 32 MiB. */
  int batchRows() {
    long rowBytes = columns.stream().mapToLong(Column::byteSize).sum();
    return Integer.highestOneBit((int) Math.max(1, Math.min(Order.BLOCK, (32 << 20) / rowBytes)));
  }

  @Override
  public String toString() {
    return encoding + " records of " + columns;
  }
}
