package tensorinterop;

import java.io.FileNotFoundException;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.NoSuchFileException;
import java.nio.file.Path;
import java.util.HashMap;
import java.util.HashSet;
import java.util.Map;
import java.util.Set;

/** A stream of records in a replay buffer. Once it is held, others may delete it. */
final class Segment implements Store.Source {
  private final Path path;
  private final Layout buffer;
  private final Map<Long, Integer> sizes = new HashMap<>();
  private final Set<DType> planes = new HashSet<>();
  private HeldFile held;
  private ArrowFile file;

  Segment(Path path, Layout buffer) {
    this.path = path;
    this.buffer = buffer;
  }

  /**
   * The records of a write but for the first {@code skipped}.
   *
   * @param number how many records come before the write in this segment
   * @throws NoSuchFileException if the segment has vanished
   */
  Store.Part hold(IndexEntry write, int skipped, long number) throws IOException {
    try {
      held = held == null ? new HeldFile(path) : held;
    } catch (FileNotFoundException e) {
      throw Files.exists(path) ? e : new NoSuchFileException(path.toString());
    }
    sizes.put(write.position(), write.size());
    planes.add(IndexEntry.PLANE_TYPES.get(write.planes()));
    int first = (int) Math.min((long) write.row() + skipped, Integer.MAX_VALUE);
    return new Store.Part(this, write.position(), first, write.rows() - skipped, number + skipped);
  }

  @Override
  public ArrowFile load(long position) throws IOException {
    if (file == null) {
      var opened = new ArrowFile(path, held, path.toString().endsWith(".arrow") ? Long.BYTES : 0);
      Layout found = Layout.of(opened);
      if (!planes.equals(Set.of(found.planes().dtype()))
          || !found.withPlanes(buffer.planes().dtype()).equals(buffer)) {
        throw new IOException(
            "%s: expected %s with planes of %s, found %s; move it out of the buffer"
                .formatted(path, buffer, planes, found));
      }
      file = opened;
    }
    file.loadAt(position, sizes.get(position));
    return file;
  }

  @Override
  public void rest() {
    if (file != null) {
      file.unload();
    }
  }

  @Override
  public void close() throws IOException {
    if (file != null) {
      file.close();
    } else if (held != null) {
      held.close();
    }
  }
}
