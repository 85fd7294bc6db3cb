package tensorinterop;

import com.fasterxml.jackson.databind.JsonNode;
import java.io.IOException;
import java.nio.file.Path;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.stream.Stream;
import org.apache.arrow.vector.types.pojo.Schema;

/** The columns and encoding of a dataset of records, and the Arrow schema for them. */
record Layout(List<Column> columns, Encoding encoding) {
  /** Refuses columns that {@code schemas/records.md} does not allow, and completes the encoding. */
  static Layout checked(List<Column> columns, Encoding encoding, Path source) throws IOException {
    Column.requireCanonical(columns, source);
    var names = new HashSet<>(Set.of("", Checksums.COLUMN));
    for (Column column : columns) {
      if (!names.add(column.name()) || column.name().contains("\0")) {
        throw new IOException(source + ": a column cannot be named \"" + column.name() + "\" here");
      }
      try {
        column.requireWithinLimits();
      } catch (IOException e) {
        throw new IOException(source + ": " + e.getMessage(), e);
      }
    }
    var layout = new Layout(List.copyOf(columns), encoding);
    int planeCount = layout.planes().shape().get(0);
    return new Layout(layout.columns, encoding.completed(planeCount, layout.isSquare()));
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
    file.requireKind("records");
    Checksums.requireUsable(file);
    Schema schema = file.schema();
    List<Column> columns;
    JsonNode encoding;
    try {
      columns = ArrowColumns.describe(schema);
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
    return new Schema(
        stored().stream().map(ArrowColumns::field).toList(),
        Map.of(
            "interop.kind", "records",
            "interop.version", "1",
            "interop.encoding", encoding.toJson().toString()));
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

  /** The height and width of a plane. */
  List<Integer> board() {
    return planes().shape().subList(1, 3);
  }

  /** Whether the board is N x N and the policy has N * N + 1 moves. */
  boolean isSquare() {
    int side = board().get(0);
    return board().get(1) == side && policy().size() == side * side + 1;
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
