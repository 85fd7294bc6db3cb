package tensorinterop;

import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.regex.Pattern;

/** An Arrow file of a dataset. It is open only while it is being read. */
final class Shard implements Store.Source {
  private static final Pattern SHARD = Pattern.compile("[^.].*\\.arrow", Pattern.DOTALL);
  private static final Pattern DIGITS = Pattern.compile("[0-9]+");

  private final Path path;
  private final List<Object> identity;
  private final TableLayout layout;
  private final List<Store.Part> parts = new ArrayList<>();
  private ArrowFile file;

  /** Reads no more than the file's schema and the headers of its batches. */
  Shard(Path path) throws IOException {
    this.path = path;
    identity = UninterruptibleFile.identity(path);
    try (var counted = new ArrowFile(path)) {
      layout = TableLayout.of(counted);
      counted.restrictTo(layout::reads);
      long number = 0;
      for (int index = 0; index < counted.batches(); index++) {
        int rows = counted.rows(index);
        parts.add(new Store.Part(this, index, 0, rows, number));
        number += rows;
      }
    }
  }

  /** A file, or the shards of a folder in their order. */
  static List<Path> within(Path path) throws IOException {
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

  TableLayout layout() {
    return layout;
  }

  List<Store.Part> parts() {
    return parts;
  }

  @Override
  public ArrowFile load(long batch) throws IOException {
    if (file == null) {
      UninterruptibleFile.requireUnchanged(path, identity);
      file = new ArrowFile(path);
      file.restrictTo(layout::reads);
    }
    file.load((int) batch);
    return file;
  }

  @Override
  public void rest() throws IOException {
    ArrowFile open = file;
    file = null;
    if (open != null) {
      open.close();
    }
  }

  @Override
  public void close() throws IOException {
    rest();
  }
}
