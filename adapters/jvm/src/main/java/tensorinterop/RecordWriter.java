package tensorinterop;

import static java.nio.ByteOrder.LITTLE_ENDIAN;

import java.io.Closeable;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.Collections;
import java.util.List;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.apache.arrow.memory.BufferAllocator;
import org.apache.arrow.memory.RootAllocator;

/**
 * Writes canonical records, with checksums, to one Arrow file. It does not need ND4J.
 *
 * <pre>{@code
 * try (RecordWriter writer = RecordWriter.create(path, columns, Encoding.LEELA)) {
 *   writer.add(planes, policy, outcome);
 *   writer.finish();
 * }
 * }</pre>
 *
 * <p>The file appears only on {@link #finish}. A value that its column cannot hold exactly is
 * refused, and the writer goes on without that record. A writer serves one thread.
 */
public final class RecordWriter implements Closeable {
  public enum Option {
    /** Replaces a file that exists. */
    OVERWRITE,
    /** Leaves out zstd, so that Python can map the file into memory. */
    UNCOMPRESSED
  }

  /** Text has no fixed size, so this also ends a batch. */
  private static final long MAX_PENDING_BYTES = 128 << 20;

  private final Path path;
  private final Layout layout;
  private final int batchRows;
  private final CellEncoder encoder;
  private final StagedFile file;
  private final BufferAllocator allocator = new RootAllocator();
  private final CellWriter out;
  private final List<byte[][]> pending = new ArrayList<>();
  private long pendingBytes;
  private long records;
  private boolean open = true;

  private RecordWriter(Path path, Layout layout, List<Option> options) throws IOException {
    this.path = path;
    this.layout = layout;
    batchRows = layout.batchRows();
    encoder = new CellEncoder(layout.columns());
    file = new StagedFile(path, options.contains(Option.OVERWRITE));
    out = new CellWriter(layout, !options.contains(Option.UNCOMPRESSED), allocator, file.channel());
  }

  /**
   * Starts a file.
   *
   * @param columns planes, policy and outcome, then any extra ones. Planes of 0 and 1 are best
   *     {@link DType#BOOL}.
   * @throws IOException also if the encoding is misspelt, or does not fit the columns
   */
  public static RecordWriter create(
      Path path, List<Column> columns, Encoding encoding, Option... options) throws IOException {
    return new RecordWriter(path, Layout.toWrite(columns, encoding, path), List.of(options));
  }

  /**
   * Adds one record. The arrays are copied.
   *
   * @param outcome NaN if it is unknown
   * @param extras a value for each extra column, as {@link ExtraColumn#of} takes them
   * @throws InexactValueException if the planes' type cannot hold one of their values
   */
  public void add(float[] planes, float[] policy, float outcome, Object... extras)
      throws IOException {
    Object[] values = extras == null ? new Object[1] : extras; // Java passes a lone null bare.
    requireCount("extra values", layout.extras().size(), values.length);
    add(
        new RecordBatch(
            planes,
            policy,
            new float[] {outcome},
            new float[] {1},
            IntStream.range(0, values.length)
                .mapToObj(
                    i ->
                        ExtraColumn.of(
                            layout.extras().get(i), Collections.singletonList(values[i])))
                .toList()));
  }

  /** Adds all the records of a batch, or none if one is refused. A NaN outcome is unknown. */
  public void add(RecordBatch batch) throws IOException {
    requireOpen();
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
    for (byte[][] record : IntStream.range(0, rows).mapToObj(row -> cells(view, row)).toList()) {
      pending.add(record);
      pendingBytes += Stream.of(record).mapToLong(cell -> cell.length).sum();
      records++;
      if (pending.size() == batchRows || pendingBytes >= MAX_PENDING_BYTES) {
        flush();
      }
    }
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

  private byte[][] cells(RecordView batch, int row) {
    int last = layout.columns().size();
    var cells = new byte[last + 1][];
    var checksums = new Checksums();
    for (int column = 0; column < last; column++) {
      ByteBuffer cell = encoder.encode(batch, row, column, records + row);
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

  private void flush() throws IOException {
    open = false; // If this fails, the file must never be finished.
    out.write(pending);
    open = true;
    pending.clear();
    pendingBytes = 0;
  }

  /** The number of records added. */
  public long records() {
    return records;
  }

  /** Completes the file and gives it its name. */
  public void finish() throws IOException {
    requireOpen();
    if (!pending.isEmpty()) {
      flush();
    }
    open = false;
    out.end();
    file.commit();
  }

  /**
   * Without {@link #finish}, discards the records, so that an exception leaves no partial file.
   *
   * @throws IOException in that case, so that a forgotten call does not pass unnoticed
   */
  @Override
  public void close() throws IOException {
    boolean abandoned = open;
    open = false;
    try (allocator) {
      file.close();
    }
    if (abandoned) {
      throw new IOException(path + " was not written: the writer was closed before finish()");
    }
  }

  private void requireOpen() {
    if (!open) {
      throw new IllegalStateException(path + ": the writer has finished, failed or been closed");
    }
  }

  private static void requireCount(String what, long expected, long found) {
    if (expected != found) {
      throw new IllegalArgumentException(
          "expected %d %s, found %d".formatted(expected, what, found));
    }
  }
}
