package tensorinterop;

import static java.nio.ByteOrder.LITTLE_ENDIAN;

import java.nio.ByteBuffer;
import java.util.Arrays;
import java.util.List;
import java.util.stream.IntStream;

/** Checks records that are to be written, and gives each its cells and its checksum. */
final class RecordCells {
  private final Layout layout;
  private final CellEncoder encoder;

  RecordCells(Layout layout) {
    this.layout = layout;
    encoder = new CellEncoder(layout.columns());
  }

  /** {@code first} is the number of the first record, for error messages. */
  List<byte[][]> of(RecordBatch batch, long first) {
    int rows = batch.size();
    requireCount("values of planes", (long) rows * layout.planes().size(), batch.planes().length);
    requireCount("values of policy", (long) rows * layout.policy().size(), batch.policy().length);
    requireCount("values of the outcome's mask", rows, batch.outcomeMask().length);
    List<Column> extras = batch.extras().stream().map(ExtraColumn::column).toList();
    if (!extras.equals(layout.extras())) {
      throw new IllegalArgumentException(
          "expected the extra columns " + layout.extras() + ", found " + extras);
    }
    batch
        .extras()
        .forEach(extra -> requireCount("values of " + extra.column().name(), rows, extra.size()));

    RecordView view = withoutNanOutcomes(batch);
    return IntStream.range(0, rows).mapToObj(row -> cells(view, row, first + row)).toList();
  }

  private static RecordView withoutNanOutcomes(RecordBatch batch) {
    float[] outcome = batch.outcome().clone();
    float[] mask = batch.outcomeMask().clone();
    for (int row = 0; row < outcome.length; row++) {
      if (Float.isNaN(outcome[row])) {
        outcome[row] = 0;
        mask[row] = 0;
      }
    }
    return RecordView.of(
        new RecordBatch(batch.planes(), batch.policy(), outcome, mask, batch.extras()));
  }

  private byte[][] cells(RecordView batch, int row, long number) {
    int last = layout.columns().size();
    var cells = new byte[last + 1][];
    var checksums = new Checksums();
    for (int column = 0; column < last; column++) {
      ByteBuffer cell = encoder.encode(batch, row, column, number);
      cells[column] = Arrays.copyOf(cell.array(), cell.limit());
      checksums.add(cell);
    }
    cells[last] =
        ByteBuffer.allocate(1 + Integer.BYTES)
            .order(LITTLE_ENDIAN)
            .put((byte) 1)
            .putInt(checksums.take())
            .array();
    return cells;
  }

  static void requireCount(String what, long expected, long found) {
    if (expected != found) {
      throw new IllegalArgumentException(
          "expected %d %s, found %d".formatted(expected, what, found));
    }
  }
}
