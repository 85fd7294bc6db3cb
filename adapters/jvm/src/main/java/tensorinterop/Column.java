package tensorinterop;

import static java.util.stream.Collectors.joining;

import java.io.IOException;
import java.util.HashSet;
import java.util.List;
import java.util.Set;
import java.util.stream.IntStream;
import java.util.stream.LongStream;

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

  /** Such as {@code Column.of("planes", DType.BOOL, 18, 19, 19)}; a scalar has no axes. */
  public static Column of(String name, DType dtype, int... shape) {
    return new Column(name, dtype, IntStream.of(shape).boxed().toList());
  }

  /** The number of values per record. */
  public int size() {
    return shape.stream().reduce(1, Math::multiplyExact);
  }

  /** The size that an unchecked shape claims, which may be past any integer. */
  double declaredSize() {
    return shape.stream().mapToDouble(axis -> Math.max(axis, 0)).reduce(1, (a, b) -> a * b);
  }

  void requireWithinLimits() throws IOException {
    Limits.require("axes in " + name, shape.size(), Limits.RANK);
    double size = declaredSize();
    if (!(size >= 1 && size <= Limits.CELL_VALUES) || dtype.bits() == 0 && !isScalar()) {
      throw new IOException("expected 1 to 2^24 numbers or one string per record, found " + this);
    }
  }

  long[] batchShape(long rows) {
    return LongStream.concat(LongStream.of(rows), shape.stream().mapToLong(n -> n)).toArray();
  }

  boolean isScalar() {
    return shape.isEmpty();
  }

  /** The bytes that one record's values take when booleans are packed. */
  int byteSize() {
    return Math.toIntExact(((long) size() * dtype.bits() + 7) / 8);
  }

  /** Such as {@code bool[18,19,19] planes}. */
  @Override
  public String toString() {
    return dtype + shape.stream().map(String::valueOf).collect(joining(",", "[", "] ")) + name;
  }

  /** Refuses names that a file cannot have, and sizes past the limits. */
  static void requireSound(List<Column> columns, Object source) throws IOException {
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
