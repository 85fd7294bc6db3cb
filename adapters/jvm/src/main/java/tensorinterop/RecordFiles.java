package tensorinterop;

import java.io.Closeable;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.Map;
import java.util.NavigableMap;
import java.util.OptionalInt;
import java.util.TreeMap;
import java.util.function.Function;
import java.util.regex.Pattern;
import org.apache.arrow.vector.UInt4Vector;

/** Any run of records of a dataset's Arrow files. One file is open at a time. */
final class RecordFiles implements Closeable {
  private static final Pattern SHARD = Pattern.compile("[^.].*\\.arrow", Pattern.DOTALL);
  private static final Pattern DIGITS = Pattern.compile("[0-9]+");

  /** A file as it was when its records were counted; {@code start} is its first in the dataset. */
  private record Shard(Path path, List<Object> identity, long start) {}

  private record StoredBatch(Shard shard, int index, long start, int rows) {}

  private final NavigableMap<Long, StoredBatch> batches = new TreeMap<>();
  private Layout layout;
  private long count;
  private ArrowFile file;
  private StoredBatch current;

  /**
   * Reads no more than each file's schema and the headers of its batches.
   *
   * @param expected the layout of every file, or null for that of the first
   */
  RecordFiles(List<Path> shards, Layout expected) throws IOException {
    layout = expected;
    for (Path path : shards) {
      var shard = new Shard(path, UninterruptibleFile.identity(path), count);
      try (var counted = new ArrowFile(path)) {
        requireSameLayout(Layout.of(counted), path);
        for (int index = 0; index < counted.batches(); index++) {
          var batch = new StoredBatch(shard, index, count, counted.rows(index));
          batches.put(count, batch); // This replaces an empty batch before it.
          count += batch.rows;
        }
      }
    }
  }

  /** A file, or the shards of a folder in their order. */
  static List<Path> shards(Path path) throws IOException {
    if (!Files.isDirectory(path)) {
      return List.of(path);
    }
    try (var entries = Files.list(path)) {
      List<Path> shards =
          entries
              .filter(entry -> SHARD.matcher(entry.getFileName().toString()).matches())
              .map(shard -> Map.entry(withNumbersPadded(shard), shard))
              .sorted(Map.Entry.<String, Path>comparingByKey().thenComparing(Map.Entry::getValue))
              .map(Map.Entry::getValue)
              .toList();
      if (shards.isEmpty()) {
        throw new IOException(path + ": found no .arrow file in it");
      }
      return shards;
    }
  }

  private static String withNumbersPadded(Path shard) {
    return DIGITS
        .matcher(shard.getFileName().toString())
        .replaceAll(n -> "0".repeat(Math.max(0, 20 - n.group().length())) + n.group());
  }

  private void requireSameLayout(Layout found, Path path) throws IOException {
    if (layout != null && !layout.equals(found)) {
      boolean readAlike = layout.toString().equals(found.toString());
      Function<Layout, Object> shown = each -> readAlike ? each.encoding().toJson() : each;
      throw new IOException(
          "%s: expected %s, found %s".formatted(path, shown.apply(layout), shown.apply(found)));
    }
    layout = found;
  }

  Layout layout() {
    return layout;
  }

  long count() {
    return count;
  }

  /**
   * Fills {@code into} with records from {@code start}: at least one, and none from {@code stop}
   * on.
   *
   * @param extras the columns to copy; to verify checksums, all are copied
   */
  void read(long start, long stop, List<Column> extras, boolean verify, PackedRecords into)
      throws IOException {
    StoredBatch batch = batches.floorEntry(start).getValue();
    load(batch);
    int first = (int) (start - batch.start);
    int rows = (int) Math.min(stop - start, Math.min(batch.rows - first, layout.batchRows()));
    UInt4Vector stored = verify ? Checksums.storedIn(file) : null;
    into.fill(file.batch(), first, rows, stored == null ? extras : layout.extras());
    OptionalInt changed = stored == null ? OptionalInt.empty() : into.firstChanged(stored, first);
    if (changed.isPresent()) {
      throw Checksums.mismatch(
          file.path(), "record", start - batch.shard.start + changed.getAsInt());
    }
  }

  private void load(StoredBatch batch) throws IOException {
    if (batch == current) {
      return;
    }
    if (current == null || current.shard != batch.shard) {
      close();
      UninterruptibleFile.requireUnchanged(batch.shard.path, batch.shard.identity);
      file = new ArrowFile(batch.shard.path);
    }
    current = null;
    file.load(batch.index);
    if (layout.columns().stream().anyMatch(c -> !c.isScalar() && file.hasNulls(c.name()))) {
      throw new IOException(file.path() + ": a tensor column has nulls");
    }
    current = batch;
  }

  @Override
  public void close() throws IOException {
    ArrowFile open = file;
    file = null;
    current = null;
    if (open != null) {
      open.close();
    }
  }
}
