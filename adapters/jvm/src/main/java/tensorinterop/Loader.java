package tensorinterop;

import java.io.Closeable;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.nio.FloatBuffer;
import java.nio.file.Path;
import java.util.Iterator;
import java.util.List;
import java.util.NoSuchElementException;

/**
 * Shuffled and turned batches of canonical records: for the same settings, those that Python's
 * {@code interop.Loader} gives. It does not need ND4J; {@link RecordIterator} hands it to DL4J.
 *
 * <pre>{@code
 * try (Loader loader = Loader.builder(Path.of("games.arrow")).batchSize(256).seed(0).open()) {
 *   for (Batch batch : loader) { ... }  // Each loop is the next epoch.
 * }
 * }</pre>
 *
 * <p>A loader serves one thread and one loop at a time. It holds one window of packed records, and
 * compares stored checksums the first time that it reads a record. A damaged file ends the loop
 * with an {@link UncheckedIOException}.
 */
public final class Loader implements Iterable<Batch>, Closeable {
  private final RecordFiles files;
  private final Order.Settings settings;
  private final int batchSize;
  private final boolean dropLast;
  private final Window window;
  private final Unpacker unpacker;
  private long epoch;
  private long firstBatch;

  /** The only loop that moves the epoch on. Null once it has ended, or the epoch has been set. */
  private Loop current;

  Loader(
      RecordFiles files,
      Order.Settings settings,
      int batchSize,
      boolean dropLast,
      List<Column> extras) {
    this.files = files;
    this.settings = settings;
    this.batchSize = batchSize;
    this.dropLast = dropLast;
    window = new Window(files, extras);
    unpacker = new Unpacker(files.layout(), settings.symmetries());
  }

  /** Each path is an Arrow file or a folder of shards. Together they are one dataset. */
  public static LoaderBuilder builder(Path... paths) {
    return new LoaderBuilder(List.of(paths));
  }

  /** Planes, policy and outcome, then the dataset's extra columns. */
  public List<Column> columns() {
    return files.layout().columns();
  }

  public Encoding encoding() {
    return files.layout().encoding();
  }

  /** The number of records in the dataset. */
  public long records() {
    return files.count();
  }

  /** The epoch of the latest loop, or of the next one if that has ended or the epoch was set. */
  public long epoch() {
    return epoch;
  }

  /** Chooses the epoch of the next loop. */
  public void setEpoch(long epoch) {
    resume(epoch, 0);
  }

  /** Has the next loop go on within an epoch, after so many batches. These are not read. */
  public void resume(long epoch, long batches) {
    if (epoch < 0 || batches < 0) {
      throw new IllegalArgumentException(
          "epochs and batches count from 0, found " + Math.min(epoch, batches));
    }
    this.epoch = epoch;
    firstBatch = batches;
    current = null;
  }

  /** Starts a loop. Once it has given a batch, the next one has the next epoch. */
  @Override
  public Iterator<Batch> iterator() {
    Loop loop = loop();
    return new Iterator<>() {
      @Override
      public boolean hasNext() {
        return loop.hasNext();
      }

      @Override
      public Batch next() {
        int rows = loop.nextSize(batchSize);
        var planes = new float[rows * files.layout().planes().size()];
        var policy = new float[rows * files.layout().policy().size()];
        Epoch.Details details = loop.next(rows, new FloatSink(planes), FloatBuffer.wrap(policy));
        return new Batch(
            planes,
            policy,
            details.policyMask(),
            details.outcome(),
            details.outcomeMask(),
            details.extras(),
            details.index(),
            details.symmetry());
      }
    };
  }

  int batchSize() {
    return batchSize;
  }

  Loop loop() {
    if (current != null && current.begun) {
      setEpoch(epoch + 1);
    }
    var loop = new Loop(epoch, firstBatch * batchSize);
    current = loop;
    loop.finishIfAtEnd();
    return loop;
  }

  /** A position in an epoch. */
  final class Loop {
    private final long number;
    private final Epoch reader;
    private final long end;
    private long position;
    private boolean begun;

    private Loop(long number, long position) {
      this.number = number;
      this.position = position;
      reader = new Epoch(new Order(settings, number), window, unpacker);
      end = reader.records() - (dropLast ? reader.records() % batchSize : 0);
    }

    /** Whether the epoch was set, or another loop started, before this one gave its first batch. */
    boolean isOutdated() {
      return this != current && !begun && hasNext();
    }

    boolean hasNext() {
      return position < end;
    }

    int nextSize(int wanted) {
      if (!hasNext()) {
        throw new NoSuchElementException("epoch " + number + " has ended");
      }
      return (int) Math.min(wanted, end - position);
    }

    Epoch.Details next(int rows, FloatSink planes, FloatBuffer policy) {
      try {
        Epoch.Details details = reader.read(position, rows, planes, policy);
        position += rows;
        begun = true;
        finishIfAtEnd();
        return details;
      } catch (IOException e) {
        throw new UncheckedIOException(e.getMessage(), e);
      }
    }

    private void finishIfAtEnd() {
      if (this == current && !hasNext()) {
        setEpoch(number + 1);
      }
    }
  }

  @Override
  public void close() throws IOException {
    files.close();
  }
}
