package tensorinterop;

import java.io.Closeable;
import java.io.IOException;
import java.nio.channels.FileChannel;
import java.nio.file.Path;
import java.util.HashSet;
import java.util.Iterator;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Set;
import org.apache.arrow.compression.CommonsCompressionFactory;
import org.apache.arrow.memory.BufferAllocator;
import org.apache.arrow.memory.RootAllocator;
import org.apache.arrow.vector.VectorLoader;
import org.apache.arrow.vector.VectorSchemaRoot;
import org.apache.arrow.vector.ipc.ArrowFileReader;
import org.apache.arrow.vector.ipc.ReadChannel;
import org.apache.arrow.vector.ipc.message.ArrowBlock;
import org.apache.arrow.vector.ipc.message.ArrowFieldNode;
import org.apache.arrow.vector.ipc.message.ArrowRecordBatch;
import org.apache.arrow.vector.ipc.message.MessageSerializer;
import org.apache.arrow.vector.types.pojo.Field;

/** An open Arrow IPC file, with the memory of its current batch. */
final class ArrowFile implements Closeable {
  /** A batch that claims more is refused before anything is allocated for it. */
  private static final long MAX_BATCH_BYTES = 8L << 30;

  private final Path path;
  private final BufferAllocator allocator = new RootAllocator(MAX_BATCH_BYTES);
  private final FileChannel channel;
  private final ArrowFileReader footer;
  private final List<ArrowBlock> blocks;
  private final VectorSchemaRoot batch;
  private final Set<String> withNulls = new HashSet<>();
  private int loaded = -1;

  ArrowFile(Path path) throws IOException {
    this.path = path;
    channel = FileChannel.open(path);
    footer = new ArrowFileReader(channel, allocator, CommonsCompressionFactory.INSTANCE);
    try {
      VectorSchemaRoot empty = footer.getVectorSchemaRoot();
      batch = new ValidatingRoot(empty.getSchema(), empty.getFieldVectors());
      blocks = footer.getRecordBlocks();
      new ArrowMessages(channel).requireAgreement(empty.getSchema(), blocks);
    } catch (IOException | RuntimeException e) {
      close();
      throw new IOException(path + ": not a readable Arrow file: " + e.getMessage(), e);
    }
  }

  Path path() {
    return path;
  }

  /** Refuses a file whose metadata does not say that it holds version 1 of this kind. */
  void requireKind(String kind) throws IOException {
    Map<String, String> metadata = batch.getSchema().getCustomMetadata();
    String found = metadata.get("interop.kind") + " version " + metadata.get("interop.version");
    if (!found.equals(kind + " version 1")) {
      throw new IOException(
          "%s: expected %s version 1, found %s; `interop convert` writes such files"
              .formatted(path, kind, found));
    }
  }

  int batches() {
    return blocks.size();
  }

  /** The length of a batch, from its header alone. */
  int rows(int index) throws IOException {
    try {
      return new ArrowMessages(channel).rows(blocks.get(index));
    } catch (IOException | RuntimeException e) {
      throw damaged(index, e);
    }
  }

  /** Empty at first, and refilled by each {@link #load} or {@link #advance}. */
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
    batch.clear();
    try (ArrowRecordBatch stored = read(blocks.get(index))) {
      new VectorLoader(batch, CommonsCompressionFactory.INSTANCE).load(stored);
      findNulls(stored.getNodes().iterator());
    } catch (IOException | RuntimeException e) {
      throw damaged(index, e);
    }
    loaded = index;
  }

  /** Whether a column of the current batch has nulls at any depth. */
  boolean hasNulls(String column) {
    return withNulls.contains(column);
  }

  /** The header has the counts, which a vector would take from a bit per value. */
  private void findNulls(Iterator<ArrowFieldNode> nodes) {
    withNulls.clear();
    for (Field field : batch.getSchema().getFields()) {
      if (countNulls(field, nodes) > 0) {
        withNulls.add(field.getName());
      }
    }
  }

  private static long countNulls(Field field, Iterator<ArrowFieldNode> nodes) {
    long nulls = nodes.next().getNullCount();
    for (Field child : field.getChildren()) {
      nulls += countNulls(child, nodes);
    }
    return nulls;
  }

  private ArrowRecordBatch read(ArrowBlock block) throws IOException {
    Objects.checkFromIndexSize(
        block.getOffset(), block.getMetadataLength() + block.getBodyLength(), channel.size());
    var in = new ReadChannel(channel.position(block.getOffset()));
    return MessageSerializer.deserializeRecordBatch(in, block, allocator);
  }

  IOException damaged(int index, Exception cause) {
    return new IOException(
        "%s: batch %d is damaged or cut short (%s); copy or write the file again"
            .formatted(path, index, cause),
        cause);
  }

  @Override
  public void close() throws IOException {
    footer.close();
    // After a damaged batch Arrow has lost track of buffers, and its complaint would hide ours.
    if (allocator.getAllocatedMemory() == 0) {
      allocator.close();
    }
  }
}
