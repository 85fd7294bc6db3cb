package tensorinterop;

import java.io.IOException;
import java.util.List;

/** What the store and the loader need to know of records, examples and sequences alike. */
sealed interface TableLayout permits Layout, ExampleLayout, SequenceLayout {
  /** Of whichever kind the file says that it holds. */
  static TableLayout of(ArrowFile file) throws IOException {
    return switch (String.valueOf(file.kind())) {
      case "examples" -> ExampleLayout.of(file);
      case "sequences" -> SequenceLayout.of(file);
      default -> Layout.of(file);
    };
  }

  /** Records, examples or sequences. */
  String kind();

  List<Column> columns();

  Roles roles();

  /** Whether a stored column is ever looked at. */
  default boolean reads(String column) {
    return true;
  }

  /** As many rows as have 256 MiB of inputs and targets. */
  default long defaultWindow() {
    Roles roles = roles();
    long bytes =
        columns().stream()
            .filter(it -> roles.inputs().contains(it.name()) || roles.targets().contains(it.name()))
            .mapToLong(Column::byteSize)
            .sum();
    return -Math.floorDiv(-(1L << 28), bytes + 32);
  }

  default Column column(String name) {
    return columns().stream()
        .filter(column -> column.name().equals(name))
        .findAny()
        .orElseThrow(
            () ->
                new IllegalArgumentException(
                    "no column is named %s; the %s have %s".formatted(name, kind(), columns())));
  }
}
