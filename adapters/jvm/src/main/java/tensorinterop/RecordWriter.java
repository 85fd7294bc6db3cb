package tensorinterop;

import java.io.Closeable;
import java.io.IOException;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.Collections;
import java.util.List;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.apache.arrow.memory.BufferAllocator;
import org.apache.arrow.vector.ipc.message.ArrowRecordBatch;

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
 * refused, and the writer goes on without that record. A writer serves one thread. For
 * records that cannot be made again, use a {@link BufferWriter}.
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
  private final RecordCells cells;
  private final StagedFile file;
  private final BufferAllocator allocator = ArrowMemory.allocator();
  private final CellWriter out;
  private final CellBatches batches;
  private final List<byte[][]> pending = new ArrayList<>();
  private long pendingBytes;
  private long records;
  private boolean open = true;

  private RecordWriter(Path path, Layout layout, List<Option> options) throws IOException {
    this.path = path;
    this.layout = layout;
    batchRows = layout.batchRows();
    cells = new RecordCells(layout);
    file = new StagedFile(path, options.contains(Option.OVERWRITE));
    out = new CellWriter(layout.schema(), allocator, file.channel());
    batches = new CellBatches(layout.stored(), !options.contains(Option.UNCOMPRESSED), allocator);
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
    RecordCells.requireCount("extra values", layout.extras().size(), values.length);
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
    for (byte[][] record : cells.of(batch, records)) {
      pending.add(record);
      pendingBytes += Stream.of(record).mapToLong(cell -> cell.length).sum();
      records++;
      if (pending.size() == batchRows || pendingBytes >= MAX_PENDING_BYTES) {
        flush();
      }
    }
  }

  private void flush() throws IOException {
    open = false; // If this fails, the file must never be finished.
    try (ArrowRecordBatch batch = batches.of(pending)) {
      out.write(batch);
    }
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
}
