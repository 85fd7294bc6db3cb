package tensorinterop;

import com.fasterxml.jackson.databind.JsonNode;
import java.io.Closeable;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.nio.file.Path;
import java.util.Iterator;
import java.util.List;
import java.util.Map;
import java.util.NoSuchElementException;

/**
 * Shuffled batches of canonical records, examples or sequences: for the same settings, those that
 * Python's {@code interop.Loader} gives. It does not need ND4J; {@link RecordIterator} and {@link
 * ExampleIterator} hand it to DL4J.
 *
 * <pre>{@code
 * try (Loader loader = Loader.builder(Path.of("games.arrow")).batchSize(256).seed(0).open()) {
 *   for (Batch batch : loader) { ... }  // Records. Each loop is the next epoch.
 *   for (ExampleBatch batch : loader.examples()) { ... }  // Any kind.
 * }
 * }</pre>
 *
 * <p>A loader serves one thread and one loop at a time. It holds one window of packed rows, and
 * compares stored checksums the first time that it reads a row. A damaged file ends the loop with
 * an {@link UncheckedIOException}.
 */
public final class Loader implements Iterable<Batch>, Closeable {
  /** Makes the batch of so many rows from a position in an epoch's share. */
  interface Maker<F extends Feed, T> {
    T make(F feed, Epoch epoch, long position, int rows) throws IOException;
  }

  private final Roles roles;
  private final boolean hasDefaultWindow;
  private final Supply.Follower follower;
  private Order.Settings settings;
  private Supply supply;
  private LoaderState next = new LoaderState(0, 0, null);

  /** The only loop that moves the epoch on. Null once it has ended, or the epoch has been set. */
  private Loop current;

  /** {@code follower} is null unless a buffer is followed. */
  Loader(
      Supply supply,
      Supply.Follower follower,
      Roles roles,
      Order.Settings settings,
      boolean hasDefaultWindow) {
    this.supply = supply;
    this.follower = follower;
    this.roles = roles;
    this.settings = settings;
    this.hasDefaultWindow = hasDefaultWindow;
  }

  /** Each path is an Arrow file, a folder of shards or a replay buffer. They are one dataset. */
  public static LoaderBuilder builder(Path... paths) {
    return new LoaderBuilder(List.of(paths));
  }

  /** All that the dataset has. Records start with planes, policy and outcome. */
  public List<Column> columns() {
    return layout().columns();
  }

  /** The inputs and targets of its batches, with the names of their classes. */
  public Roles roles() {
    return roles;
  }

  /** {@link Encoding#RAW} for anything but records. */
  public Encoding encoding() {
    return layout() instanceof Layout records ? records.encoding() : Encoding.RAW;
  }

  /** The number of rows in the dataset; when following a buffer, in the latest epoch. */
  public long records() {
    return supply.store().count();
  }

  /** The epoch of the latest loop, or of the next one if that has ended or the epoch was set. */
  public long epoch() {
    return next.epoch();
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
    if (follower != null && batches > 0) {
      throw new IllegalArgumentException(
          "an epoch of a followed buffer is not known by its number alone; resume from state()");
    }
    resume(new LoaderState(epoch, Math.multiplyExact(batches, batchSize()), null));
  }

  /** Where the loader is, as JSON to keep with a checkpoint. */
  public String state() {
    LoaderState now =
        current == null ? next : new LoaderState(epoch(), current.position, supply.view());
    return now.toJson(settings, identity());
  }

  /**
   * Has the next loop go on from a {@link #state}. If records of its epoch have been retired from a
   * followed buffer, the next epoch starts instead.
   *
   * @throws IllegalArgumentException if it was saved with other settings or another dataset
   */
  public void resume(String state) {
    JsonNode json = LoaderState.parse(state);
    long window = Json.count(json.path("settings").path("window"));
    Order.Settings own = hasDefaultWindow && window > 0 ? settings.withWindow(window) : settings;
    resume(LoaderState.fromJson(json, own, identity()));
    settings = own;
  }

  void resume(LoaderState state) {
    next = state;
    current = null;
  }

  private Map.Entry<String, Long> identity() {
    return follower == null ? Map.entry("rows", records()) : Map.entry("follow", follower.records());
  }

  /** Starts a loop over records. Once it has given a batch, the next one has the next epoch. */
  @Override
  public Iterator<Batch> iterator() {
    requireRecords();
    return loop().iterator(RecordFeed.class, RecordFeed::batch);
  }

  /** The same loops over any kind of data, as tensors by name. */
  public Iterable<ExampleBatch> examples() {
    return () -> loop().iterator(Feed.class, Feed::examples);
  }

  void requireRecords() {
    if (!(layout() instanceof Layout)) {
      throw new IllegalStateException(
          "expected records, found " + layout().kind() + "; use examples() or an ExampleIterator");
    }
  }

  TableLayout layout() {
    return supply.store().layout();
  }

  int batchSize() {
    return settings.batchSize();
  }

  /** That of the latest loop over a followed buffer. */
  BufferView view() {
    return supply.view();
  }

  Loop loop() {
    if (current != null && current.begun) {
      setEpoch(epoch() + 1);
    }
    if (follower != null) {
      lookAgain();
    }
    var loop = new Loop(next.epoch(), next.position());
    current = loop;
    loop.finishIfAtEnd();
    return loop;
  }

  private void lookAgain() {
    try {
      Supply found = next.view() == null ? null : follower.of(next.view()).orElse(null);
      if (found == null && next.view() != null) {
        setEpoch(epoch() + 1);
      }
      Supply old = supply;
      supply = found == null ? follower.newest() : found;
      old.store().close();
    } catch (IOException e) {
      throw new UncheckedIOException(e.getMessage(), e);
    }
  }

  /** A position in an epoch. */
  final class Loop {
    private final long number;
    private final Supply source = supply;
    private final Epoch reader;
    private final long end;
    private long position;
    private boolean begun;

    private Loop(long number, long position) {
      this.number = number;
      this.position = position;
      reader = new Epoch(new Order(settings, records(), number), source.feed());
      end = reader.order().end();
    }

    /** Whether the epoch was set, or another loop started, before this one gave its first batch. */
    boolean isOutdated() {
      return this != current && !begun && hasNext();
    }

    boolean hasNext() {
      return position < end;
    }

    /** The next batch, of at most this size. */
    <F extends Feed, T> T next(int size, Class<F> feed, Maker<F, T> maker) {
      if (!hasNext()) {
        throw new NoSuchElementException("epoch " + number + " has ended");
      }
      if (source != supply) {
        throw new IllegalStateException("a later loop has looked at the buffer again");
      }
      try {
        int rows = (int) Math.min(size, end - position);
        T batch = maker.make(feed.cast(source.feed()), reader, position, rows);
        position += rows;
        begun = true;
        finishIfAtEnd();
        return batch;
      } catch (IOException e) {
        throw new UncheckedIOException(e.getMessage(), e);
      }
    }

    private <F extends Feed, T> Iterator<T> iterator(Class<F> feed, Maker<F, T> maker) {
      return new Iterator<>() {
        @Override
        public boolean hasNext() {
          return Loop.this.hasNext();
        }

        @Override
        public T next() {
          return Loop.this.next(batchSize(), feed, maker);
        }
      };
    }

    private void finishIfAtEnd() {
      if (this == current && !hasNext()) {
        setEpoch(number + 1);
      }
    }
  }

  @Override
  public void close() throws IOException {
    supply.store().close();
  }
}
