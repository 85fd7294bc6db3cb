package tensorinterop;

import java.io.Closeable;
import java.io.IOException;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.stream.LongStream;

/**
 * Reads canonical sequences in order as padded batches, and compares their stored checksums. It
 * does not need ND4J; {@link SequenceIterator} hands it to DL4J. A {@link Loader} shuffles them.
 */
public final class ArrowSequences implements Closeable {
  private final ArrowFile file;
  private final SequenceLayout layout;

  /** Where each of the file's batches starts, and where the last ends. */
  private final long[] starts;

  private int batch;
  private long next;
  private long verified;

  private ArrowSequences(ArrowFile file) throws IOException {
    this.file = file;
    layout = SequenceLayout.of(file);
    file.restrictTo(layout::reads);
    starts = new long[file.batches() + 1];
    for (int i = 0; i < file.batches(); i++) {
      starts[i + 1] = starts[i] + file.rows(i);
    }
  }

  public static ArrowSequences open(Path path) throws IOException {
    var file = new ArrowFile(path);
    try {
      return new ArrowSequences(file);
    } catch (IOException e) {
      file.close();
      throw e;
    }
  }

  /** The number of sequences. */
  public long size() {
    return starts[starts.length - 1];
  }

  /** The size of a step of each input, or of its whole value if it is not timed. */
  public List<Integer> featureSizes() {
    return layout.streams("features").stream().map(stream -> stream.value().size()).toList();
  }

  /** Likewise for the outputs. */
  public List<Integer> labelSizes() {
    return layout.streams("labels").stream().map(stream -> stream.value().size()).toList();
  }

  public boolean hasNext() {
    return next < size();
  }

  /** Goes back to the first sequence. */
  public void reset() {
    next = 0;
  }

  /** The next {@code count} sequences, or as many as are left; null after the last. */
  public SequenceBatch read(int count) throws IOException {
    if (count < 1) {
      throw new IllegalArgumentException("a batch's size must be at least 1, not " + count);
    }
    if (!hasNext()) {
      return null;
    }
    try {
      var rows = new ArrayList<Map<String, SequenceColumn.Steps>>();
      while (rows.size() < Math.min(count, size() - next)) {
        rows.add(readRow(next + rows.size()));
      }
      long[] numbers = LongStream.range(next, next + rows.size()).toArray();
      var padding = new Padding(layout, rows, numbers);
      var padded = new SequenceBatch(pad("features", padding), pad("labels", padding));
      next += rows.size();
      return padded;
    } catch (IllegalArgumentException e) {
      throw new IOException(file.path() + ": " + e.getMessage(), e);
    }
  }

  private Map<String, SequenceColumn.Steps> readRow(long index) throws IOException {
    batch = index < starts[batch] ? 0 : batch;
    while (index >= starts[batch + 1]) {
      batch++;
    }
    file.load(batch);
    int row = (int) (index - starts[batch]);
    var values = layout.read(file, row, index, index == verified);
    verified = Math.max(verified, index + 1);
    return values;
  }

  private List<SequenceBatch.Masked> pad(String side, Padding padding) {
    return layout.streams(side).stream()
        .map(
            stream ->
                new SequenceBatch.Masked(
                    padding.pad(stream, stream),
                    layout
                        .maskOf(stream)
                        .map(mask -> padding.pad(stream, mask))
                        .or(() -> Optional.ofNullable(padding.presence(stream)))))
        .toList();
  }

  @Override
  public void close() throws IOException {
    file.close();
  }
}
