package tensorinterop;

import java.io.IOException;
import java.util.List;
import java.util.stream.Stream;

/** Planes of floats that are stored as which points are set, and a value for each plane. */
final class ScaledPlanes {
  /** That of the files which store them so. */
  static final String VERSION = "3";

  static final String BITS = "plane_bits";
  static final String VALUES = "plane_values";

  private ScaledPlanes() {}

  static boolean areIn(ArrowFile file) {
    return VERSION.equals(file.version());
  }

  /** The columns that those of such a file stand for. */
  static List<Column> joined(List<Column> stored) throws IOException {
    List<Column> first = stored.stream().limit(2).toList();
    List<Integer> shape = first.isEmpty() ? List.of() : first.get(0).shape();
    if (shape.size() != 3
        || !first.equals(
            List.of(
                new Column(BITS, DType.BOOL, shape),
                Column.of(VALUES, DType.FLOAT32, shape.get(0))))) {
      throw new IOException(
          "expected version %s to start with bool[C,H,W] %s and float32[C] %s, found %s"
              .formatted(VERSION, BITS, VALUES, first));
    }
    Column.requireSound(stored, "its schema");
    var planes = new Column("planes", DType.FLOAT32, shape);
    return Stream.concat(Stream.of(planes), stored.stream().skip(2)).toList();
  }
}
