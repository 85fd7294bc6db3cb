package tensorinterop;

import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.NoSuchFileException;
import java.nio.file.Path;
import java.util.ArrayDeque;
import java.util.ArrayList;
import java.util.Collection;
import java.util.Deque;
import java.util.HashMap;
import java.util.HashSet;
import java.util.List;
import java.util.NavigableMap;
import java.util.Set;
import java.util.TreeMap;
import java.util.TreeSet;
import java.util.stream.Collectors;
import java.util.stream.Stream;

/** The writes of a replay buffer at one moment, known from its indexes alone. */
final class ReplayBuffer {
  static final String MARKER = "buffer.arrow";
  private static final String INDEX = ".index";

  /** {@code number} is how many records come before it in its segment. */
  private record Write(IndexEntry entry, Segment segment, long number) {}

  private final Path folder;
  private final Layout stated;
  private final NavigableMap<IndexEntry, Write> writes = new TreeMap<>(IndexEntry.AS_WRITTEN);

  private ReplayBuffer(Path folder) throws IOException {
    this.folder = folder;
    stated = layoutAt(folder);
    var seen = new HashSet<String>();
    readNewIndexes(seen);
    boolean vanished;
    do {
      vanished = readNewIndexes(seen);
    } while (vanished);
  }

  static boolean isAt(Path folder) {
    return Files.isRegularFile(folder.resolve(MARKER));
  }

  static Layout layoutAt(Path folder) throws IOException {
    if (!isAt(folder)) {
      throw new IOException(
          "%s: expected a replay buffer, found no %s in it; a BufferWriter makes one"
              .formatted(folder, MARKER));
    }
    try (var marker = new ArrowFile(folder.resolve(MARKER))) {
      marker.requireKind("buffer", "2");
      return Layout.statedIn(marker);
    }
  }

  /** Adds the newest records to a store, and tells which they are. */
  static BufferView newest(Path folder, long records, Store into) throws IOException {
    if (records < 1) {
      throw new IllegalArgumentException("expected at least 1 record, not " + records);
    }
    while (true) {
      var buffer = new ReplayBuffer(folder);
      var picked = new ArrayDeque<Write>();
      long count = 0;
      for (Write write : buffer.writes.descendingMap().values()) {
        if (count >= records) {
          break;
        }
        picked.addFirst(write);
        count += write.entry.rows();
      }
      int skipped = (int) Math.max(0, count - records);
      if (buffer.hold(picked, skipped, into)) {
        return viewOf(picked, count - skipped, skipped);
      }
    }
  }

  private static BufferView viewOf(Deque<Write> picked, long records, int skipped) {
    if (picked.isEmpty()) {
      return BufferView.EMPTY;
    }
    var writers = new HashMap<Long, Long>();
    picked.forEach(write -> writers.put(write.entry.writer(), write.entry.time()));
    IndexEntry first = picked.getFirst().entry;
    return new BufferView(records, first.time(), first.writer(), skipped, writers);
  }

  /** Adds the records of a view to a store, unless some were retired. Tells whether it did. */
  static boolean resume(Path folder, BufferView view, Store into) throws IOException {
    while (true) {
      var buffer = new ReplayBuffer(folder);
      List<Write> picked = buffer.writes.values().stream().filter(w -> view.has(w.entry)).toList();
      long count = picked.stream().mapToLong(write -> write.entry.rows()).sum() - view.row();
      if (count != view.records() || !view.startsWith(picked.get(0).entry)) {
        return false;
      }
      if (buffer.hold(picked, view.row(), into)) {
        return true;
      }
    }
  }

  /** False if a segment has vanished, which leaves the store as it was. */
  private boolean hold(Collection<Write> picked, int skipped, Store into) throws IOException {
    var parts = new ArrayList<Store.Part>();
    try {
      for (Write write : picked) {
        parts.add(write.segment.hold(write.entry, parts.isEmpty() ? skipped : 0, write.number));
      }
    } catch (IOException e) {
      for (Store.Source source : parts.stream().map(Store.Part::source).distinct().toList()) {
        source.close();
      }
      if (e instanceof NoSuchFileException) {
        return false;
      }
      throw e;
    }
    int widest =
        writes.keySet().stream()
            .mapToInt(IndexEntry::planes)
            .reduce(IndexEntry.PLANE_TYPES.indexOf(stated.planes().dtype()), Math::max);
    into.add(folder, stated.withPlanes(IndexEntry.PLANE_TYPES.get(widest)), parts);
    return true;
  }

  /** Lists the folder once. Tells whether a file that it saw for the first time had vanished. */
  private boolean readNewIndexes(Set<String> seen) throws IOException {
    Set<String> names = names(folder);
    boolean vanished = false;
    for (String name : names) {
      if (name.endsWith(INDEX) && seen.add(name)) {
        String stem = name.substring(0, name.length() - INDEX.length());
        String suffix = names.contains(stem + ".arrow") ? ".arrow" : ".arrows";
        try {
          read(folder.resolve(name), folder.resolve(stem + suffix), stem.startsWith("log-"));
        } catch (NoSuchFileException e) {
          vanished = true;
        }
      } else if (name.endsWith(".arrow") && !name.equals(MARKER)) {
        requireIndexed(name);
      }
    }
    return vanished;
  }

  /** A merge deletes a segment before its index, so the index is looked for first. */
  private void requireIndexed(String name) throws IOException {
    Path index = folder.resolve(name.substring(0, name.lastIndexOf('.')) + INDEX);
    if (!Files.exists(index) && Files.exists(folder.resolve(name))) {
      throw new IOException(
          folder.resolve(name)
              + ": it lies in a replay buffer, but has no index; move it out, and append it");
    }
  }

  private void read(Path index, Path path, boolean isLog) throws IOException {
    Limits.require("bytes in " + index, Files.size(index), Limits.TENSOR_BYTES);
    byte[] bytes = Files.readAllBytes(index);
    long size = Files.size(path);
    var segment = new Segment(path, stated);
    long number = 0;
    try {
      for (IndexEntry entry : IndexEntry.parse(bytes, size, isLog)) {
        writes.put(entry, new Write(entry, segment, number));
        number += entry.rows();
      }
    } catch (IOException e) {
      throw new IOException(
          "%s: %s; restore it, or run `interop buffer --skip-bad`".formatted(index, e.getMessage()),
          e);
    }
  }

  /** Those in a folder that do not start with a dot. */
  static Set<String> names(Path folder) throws IOException {
    try (Stream<Path> entries = Files.list(folder)) {
      return entries
          .map(entry -> entry.getFileName().toString())
          .filter(name -> !name.startsWith("."))
          .collect(Collectors.toCollection(TreeSet::new));
    }
  }
}
