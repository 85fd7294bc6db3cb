package tensorinterop;

import java.io.Closeable;
import java.io.IOException;
import java.nio.file.Path;
import java.util.HashSet;
import java.util.List;
import java.util.Set;
import java.util.function.Predicate;
import org.apache.arrow.vector.FieldVector;
import org.apache.arrow.vector.VarCharVector;
import org.apache.arrow.vector.VectorLoader;
import org.apache.arrow.vector.VectorSchemaRoot;
import org.apache.arrow.vector.ipc.message.ArrowBlock;
import org.apache.arrow.vector.ipc.message.ArrowRecordBatch;
import org.apache.arrow.vector.types.pojo.Field;
import org.apache.arrow.vector.types.pojo.Schema;

/** An open Arrow IPC file or stream, with the memory of its current batch. */
final class ArrowFile implements Closeable {
  private final Path path;
  private final SeekableFile channel;
  private final ArrowMessages messages;
  private final ArrowMemory memory = new ArrowMemory();
  private final Set<String> withNulls = new HashSet<>();
  private Predicate<String> wanted = column -> true;
  private VectorSchemaRoot batch;

  /** The number of a file's current batch, or the position of a stream's. */
  private long loaded = -1;

  ArrowFile(Path path) throws IOException {
    this.path = path;
    channel = new UninterruptibleFile(path);
    try {
      messages = new ArrowMessages(channel);
    } catch (IOException | RuntimeException e) {
      close();
      throw new IOException(path + ": not a readable Arrow file: " + reason(e), e);
    }
  }

  /** The stream that starts at this byte. Its batches are loaded by position. */
  ArrowFile(Path path, SeekableFile channel, long start) throws IOException {
    this.path = path;
    this.channel = channel;
    try {
      messages = new ArrowMessages(channel, start);
    } catch (IOException | RuntimeException e) {
      memory.close();
      throw new IOException(path + ": not a readable Arrow stream: " + reason(e), e);
    }
  }

  /** Only the columns whose names are wanted will be in its batches. Call it before any load. */
  void restrictTo(Predicate<String> wanted) {
    this.wanted = wanted;
  }

  Schema schema() {
    return messages.schema();
  }

  Path path() {
    return path;
  }

  /** What its metadata says that it holds, or null. */
  String kind() {
    return schema().getCustomMetadata().get("interop.kind");
  }

  /** That of the format, or null. */
  String version() {
    return schema().getCustomMetadata().get("interop.version");
  }

  /** Refuses a file whose metadata does not say that it holds one of these versions of a kind. */
  void requireKind(String kind, String... versions) throws IOException {
    String version = String.valueOf(version());
    if (!kind.equals(kind()) || !List.of(versions).contains(version)) {
      throw new IOException(
          "%s: expected %s version %s, found %s version %s; `interop convert` writes such files"
              .formatted(path, kind, String.join(" or ", versions), kind(), version));
    }
  }

  int batches() {
    return messages.blocks().size();
  }

  /** The length of a batch, from its header. */
  int rows(int index) throws IOException {
    int rows;
    try {
      rows = (int) messages.header(messages.blocks().get(index)).length();
    } catch (IOException | RuntimeException e) {
      throw damaged("batch " + index, e);
    }
    if (rows == 0) {
      load(index); // A damaged header can read as empty, and nothing else would look at it again.
    }
    return rows;
  }

  /** What the latest {@link #load} or {@link #advance} has read. */
  VectorSchemaRoot batch() {
    return batch;
  }

  boolean advance() throws IOException {
    if (loaded + 1 == batches()) {
      return false;
    }
    load((int) loaded + 1);
    return true;
  }

  void load(int index) throws IOException {
    try {
      if (index != loaded) {
        read(messages.blocks().get(index));
        loaded = index;
      }
    } catch (IOException | RuntimeException e) {
      throw damaged("batch " + index, e);
    }
  }

  /** Loads the batch of a stream whose message has this position and size. */
  void loadAt(long position, long size) throws IOException {
    try {
      if (position != loaded) {
        read(messages.blockAt(position, size));
        loaded = position;
      }
    } catch (IOException | RuntimeException e) {
      throw damaged("the batch at byte " + position, e);
    }
  }

  /** Frees the memory of the current batch. */
  void unload() {
    forget();
    memory.free();
  }

  private void forget() {
    loaded = -1;
    if (batch != null) {
      batch.clear();
    }
    memory.takeBack();
  }

  /** Whether a column of the current batch has nulls at any depth. */
  boolean hasNulls(String column) {
    return withNulls.contains(column);
  }

  private void read(ArrowBlock block) throws IOException {
    forget();
    if (batch == null) {
      List<Field> fields =
          schema().getFields().stream().filter(field -> wanted.test(field.getName())).toList();
      batch = VectorSchemaRoot.create(new Schema(fields), memory.owner());
    }
    org.apache.arrow.flatbuf.RecordBatch header = messages.header(block);
    var buffers = new Buffers(header, memory);
    buffers.read(channel, block);
    var columns = new CheckedBatch(header, buffers);
    withNulls.clear();
    for (Field field : schema().getFields()) {
      if (!wanted.test(field.getName())) {
        columns.skip(field);
      } else if (columns.take(field)) {
        withNulls.add(field.getName());
      }
    }
    try (ArrowRecordBatch checked = columns.finish()) {
      new VectorLoader(batch).load(checked);
    }
    for (FieldVector vector : batch.getFieldVectors()) {
      if (vector instanceof VarCharVector text) {
        text.validateScalars(); // It must be UTF-8.
      }
    }
  }

  private IOException damaged(String which, Exception cause) {
    return new IOException(
        "%s: %s is damaged or too large (%s); copy or write the file again"
            .formatted(path, which, reason(cause)),
        cause);
  }

  /** An offset that leads nowhere ends in one of the JDK's exceptions, whose text says little. */
  private static String reason(Exception cause) {
    return cause instanceof IOException ? cause.getMessage() : cause.toString();
  }

  @Override
  public void close() throws IOException {
    try (channel;
        memory) {
      if (batch != null) {
        batch.close();
      }
    }
  }
}
