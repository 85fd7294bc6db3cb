package tensorinterop;

import java.io.Closeable;
import java.io.IOException;
import java.nio.file.Path;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.NavigableMap;
import java.util.Set;
import java.util.TreeMap;
import java.util.function.Function;

/** Any run of the rows of a dataset, from files and replay buffers. It holds one batch. */
final class Store implements Closeable {
  /** A file of Arrow batches. */
  interface Source extends Closeable {
    /** The file, with this as its current batch. */
    ArrowFile load(long batch) throws IOException;

    /** Frees what it can until the next load. */
    void rest() throws IOException;
  }

  /**
   * Rows of one stored batch.
   *
   * @param number that by which an error message knows the first
   */
  record Part(Source source, long batch, int first, int rows, long number) {}

  /** Likewise of the file's current batch, valid until the next read. */
  record Rows(ArrowFile file, int first, int count, long number) {}

  private final NavigableMap<Long, Part> parts = new TreeMap<>();
  private final Set<Source> sources = new HashSet<>();
  private TableLayout layout;
  private long count;
  private Source current;

  /** Each path is an Arrow file, a folder of shards or a replay buffer. */
  static Store open(List<Path> paths) throws IOException {
    var store = new Store();
    try {
      for (Path path : paths) {
        if (ReplayBuffer.isAt(path)) {
          ReplayBuffer.newest(path, Long.MAX_VALUE, store);
          continue;
        }
        for (Path file : Shard.within(path)) {
          var shard = new Shard(file);
          store.add(file, shard.layout(), shard.parts());
        }
      }
      return store;
    } catch (IOException | RuntimeException e) {
      store.close();
      throw e;
    }
  }

  /** Appends rows, and takes over their sources even if it refuses them. */
  void add(Path path, TableLayout found, List<Part> more) throws IOException {
    more.forEach(part -> sources.add(part.source));
    if (layout != null && !layout.equals(found)) {
      boolean readAlike = layout.toString().equals(found.toString());
      Function<TableLayout, Object> shown =
          each -> readAlike && each instanceof Layout records ? records.encoding().toJson() : each;
      throw new IOException(
          "%s: expected %s, found %s".formatted(path, shown.apply(layout), shown.apply(found)));
    }
    layout = found;
    for (Part part : more) {
      parts.put(count, part); // This replaces an empty part before it.
      count += part.rows;
    }
  }

  TableLayout layout() {
    return layout;
  }

  long count() {
    return count;
  }

  /** Rows from {@code start}: at least one, and none from {@code stop} on. */
  Rows read(long start, long stop) throws IOException {
    Map.Entry<Long, Part> found = parts.floorEntry(start);
    Part part = found.getValue();
    if (current != null && current != part.source) {
      current.rest();
    }
    current = part.source;
    ArrowFile file = current.load(part.batch);
    if ((long) part.first + part.rows > file.batch().getRowCount()) {
      throw new IOException(file.path() + ": a batch has fewer rows than are listed; restore it");
    }
    for (Column column : layout.columns()) {
      if (!column.isScalar() && file.hasNulls(column.name())) {
        throw new IOException(file.path() + ": a tensor column has nulls");
      }
    }
    int skipped = (int) (start - found.getKey());
    int rows = (int) Math.min(stop - start, part.rows - skipped);
    return new Rows(file, part.first + skipped, rows, part.number + skipped);
  }

  @Override
  public void close() throws IOException {
    for (Source source : sources) {
      source.close();
    }
  }
}
