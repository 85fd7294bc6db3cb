package tensorinterop;

import static java.util.stream.Collectors.joining;

import java.io.IOException;
import java.util.List;

/**
 * One column of a dataset.
 *
 * @param shape that of one record's value; empty for a scalar
 */
public record Column(String name, DType dtype, List<Integer> shape) {
  /** Every dataset starts with this many columns: planes, policy and outcome. */
  static final int CORE = 3;

  public Column {
    shape = List.copyOf(shape);
  }

  /** The number of values per record. */
  public int size() {
    return shape.stream().reduce(1, Math::multiplyExact);
  }

  /** The bytes that one record's values take when booleans are packed. */
  int byteSize() {
    return (Math.multiplyExact(size(), dtype.bits()) + 7) / 8;
  }

  /** Such as {@code bool[18,19,19] planes}. */
  @Override
  public String toString() {
    return dtype + shape.stream().map(String::valueOf).collect(joining(",", "[", "] ")) + name;
  }

  static void requireCanonical(List<Column> columns, Object source) throws IOException {
    String found = columns.stream().limit(CORE).map(Column::toString).collect(joining(", "));
    if (!found.matches(
        "(bool|uint8|float32)\\[\\d+,\\d+,\\d+] planes, float32\\[\\d+] policy, float32\\[]"
            + " outcome")) {
      throw new IOException(source + ": expected planes, policy and outcome, found " + found);
    }
  }
}
