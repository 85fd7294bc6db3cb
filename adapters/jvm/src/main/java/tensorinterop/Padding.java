package tensorinterop;

import java.nio.ByteBuffer;
import java.nio.FloatBuffer;
import java.util.List;
import java.util.Map;
import java.util.stream.IntStream;

/** Pads a run of sequences into tensors, as {@code schemas/sequences.md} defines. */
final class Padding {
  enum Alignment {
    ALIGN_START,
    ALIGN_END,
    EQUAL_LENGTH
  }

  private final Alignment alignment;
  private final List<Map<String, SequenceColumn.Steps>> rows;
  private final long[] numbers;

  /** Each row's greatest length in any timed stream. */
  private final int[] longest;

  /**
   * @param rows each sequence's values by column
   * @param numbers theirs, for error messages
   */
  Padding(SequenceLayout layout, List<Map<String, SequenceColumn.Steps>> rows, long[] numbers) {
    alignment = layout.alignment();
    this.rows = rows;
    this.numbers = numbers;
    longest = rows.stream().mapToInt(layout::length).toArray();
  }

  /** The values of a stream, or of its stored mask. */
  Tensor pad(SequenceColumn stream, SequenceColumn column) {
    if (!stream.timed()) {
      Tensor stacked = Tensor.zeros(column.type(), column.value().batchShape(rows.size()));
      ByteBuffer out = stacked.bytes();
      rows.forEach(row -> out.put(row.get(column.name()).bytes()));
      return stacked;
    }
    int time = time(stream);
    int size = column.value().size();
    int width = column.type().bytes();
    Tensor padded =
        column.value().isScalar()
            ? Tensor.zeros(column.type(), rows.size(), time)
            : Tensor.zeros(column.type(), rows.size(), size, time);
    byte[] out = padded.bytes().array();
    for (int row = 0; row < rows.size(); row++) {
      int length = length(stream, row);
      if (length(column, row) != length) {
        throw refusal(
            row,
            "%s has %d steps, but its mask has %d",
            stream.name(),
            length,
            length(column, row));
      }
      byte[] steps = rows.get(row).get(column.name()).bytes();
      int start = start(stream, row, time);
      for (int i = 0; length > 0 && i < size; i++) {
        int at = (row * size + i) * time + start;
        for (int step = 0; step < length; step++) {
          for (int k = 0; k < width; k++) {
            out[(at + step) * width + k] = steps[(step * size + i) * width + k];
          }
        }
      }
    }
    return padded;
  }

  /** The mask of a stream that stores none, or null if it would be all ones. */
  Tensor presence(SequenceColumn stream) {
    if (!stream.timed()) {
      return null;
    }
    int time = time(stream);
    if (IntStream.range(0, rows.size()).allMatch(row -> length(stream, row) == time)) {
      return null;
    }
    return occupied(stream);
  }

  /** 1 on the steps of a timed stream, and 0 elsewhere. */
  Tensor occupied(SequenceColumn stream) {
    int time = time(stream);
    Tensor mask = Tensor.zeros(ElementType.FLOAT32, rows.size(), time);
    FloatBuffer out = mask.bytes().asFloatBuffer();
    for (int row = 0; row < rows.size(); row++) {
      int at = row * time + start(stream, row, time);
      IntStream.range(at, at + length(stream, row)).forEach(step -> out.put(step, 1));
    }
    return mask;
  }

  private int time(SequenceColumn stream) {
    IntStream lengths =
        alignment == Alignment.EQUAL_LENGTH
            ? IntStream.range(0, rows.size()).map(row -> length(stream, row))
            : IntStream.of(longest);
    return stream.time().orElseGet(() -> lengths.max().orElse(0));
  }

  private int start(SequenceColumn stream, int row, int time) {
    int length = length(stream, row);
    int end = alignment == Alignment.ALIGN_END ? longest[row] : length;
    if (end > time || alignment == Alignment.EQUAL_LENGTH && end < time) {
      throw refusal(
          row,
          "under %s, %s ends after %d steps, but its time is %d",
          alignment,
          stream.name(),
          end,
          time);
    }
    return end - length;
  }

  private int length(SequenceColumn column, int row) {
    return rows.get(row).get(column.name()).count();
  }

  private IllegalArgumentException refusal(int row, String problem, Object... values) {
    return new IllegalArgumentException(
        "sequence " + numbers[row] + " (counting from 0): " + problem.formatted(values));
  }
}
