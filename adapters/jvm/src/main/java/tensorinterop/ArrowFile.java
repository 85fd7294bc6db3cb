package tensorinterop;

import java.io.Closeable;
import java.io.IOException;
import java.nio.file.Path;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.function.Predicate;
import org.apache.arrow.memory.BufferAllocator;
import org.apache.arrow.memory.RootAllocator;
import org.apache.arrow.vector.FieldVector;
import org.apache.arrow.vector.VarCharVector;
import org.apache.arrow.vector.VectorLoader;
import org.apache.arrow.vector.VectorSchemaRoot;
import org.apache.arrow.vector.ipc.message.ArrowBlock;
import org.apache.arrow.vector.ipc.message.ArrowRecordBatch;
import org.apache.arrow.vector.types.pojo.Field;
import org.apache.arrow.vector.types.pojo.Schema;

/** An open Arrow IPC file, with the memory of its current batch. */
final class ArrowFile implements Closeable {
  private final Path path;
  private final Predicate<String> wanted;
  private final UninterruptibleFile channel;
  private final ArrowMessages messages;
  private final BufferAllocator allocator = new RootAllocator();
  private final Set<String> withNulls = new HashSet<>();
  private VectorSchemaRoot batch;
  private int loaded = -1;

  ArrowFile(Path path) throws IOException {
    this(path, column -> true);
  }

  /** Only the columns whose names are wanted will be in its batches. */
  ArrowFile(Path path, Predicate<String> wanted) throws IOException {
    this.path = path;
    this.wanted = wanted;
    channel = new UninterruptibleFile(path);
    try {
      messages = new ArrowMessages(channel);
    } catch (IOException | RuntimeException e) {
      close();
      throw new IOException(path + ": not a readable Arrow file: " + reason(e), e);
    }
  }

  Schema schema() {
    return messages.schema();
  }

  Path path() {
    return path;
  }

  /** Refuses a file whose metadata does not say that it holds version 1 of this kind. */
  void requireKind(String kind) throws IOException {
    Map<String, String> metadata = schema().getCustomMetadata();
    String found = metadata.get("interop.kind") + " version " + metadata.get("interop.version");
    if (!found.equals(kind + " version 1")) {
      throw new IOException(
          "%s: expected %s version 1, found %s; `interop convert` writes such files"
              .formatted(path, kind, found));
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
      throw damaged(index, e);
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
    load(loaded + 1);
    return true;
  }

  void load(int index) throws IOException {
    if (index == loaded) {
      return;
    }
    loaded = -1;
    try {
      if (batch == null) {
        List<Field> fields =
            schema().getFields().stream().filter(field -> wanted.test(field.getName())).toList();
        batch = VectorSchemaRoot.create(new Schema(fields), allocator);
      }
      batch.clear();
      read(messages.blocks().get(index));
    } catch (IOException | RuntimeException e) {
      throw damaged(index, e);
    }
    loaded = index;
  }

  /** Whether a column of the current batch has nulls at any depth. */
  boolean hasNulls(String column) {
    return withNulls.contains(column);
  }

  private void read(ArrowBlock block) throws IOException {
    org.apache.arrow.flatbuf.RecordBatch header = messages.header(block);
    try (var buffers = new Buffers(header, allocator)) {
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
    }
    for (FieldVector vector : batch.getFieldVectors()) {
      if (vector instanceof VarCharVector text) {
        text.validateScalars(); // It must be UTF-8.
      }
    }
  }

  private IOException damaged(int index, Exception cause) {
    return new IOException(
        "%s: batch %d is damaged or too large (%s); copy or write the file again"
            .formatted(path, index, reason(cause)),
        cause);
  }

  /** An offset that leads nowhere ends in one of the JDK's exceptions, whose text says little. */
  private static String reason(Exception cause) {
    return cause instanceof IOException ? cause.getMessage() : cause.toString();
  }

  @Override
  public void close() throws IOException {
    try (channel;
        allocator) {
      if (batch != null) {
        batch.close();
      }
    }
  }
}
