package tensorinterop;

import java.io.Closeable;
import java.io.IOException;
import java.nio.channels.FileChannel;
import java.nio.file.Path;
import org.apache.arrow.compression.CommonsCompressionFactory;
import org.apache.arrow.memory.BufferAllocator;
import org.apache.arrow.memory.RootAllocator;
import org.apache.arrow.vector.VectorSchemaRoot;
import org.apache.arrow.vector.ipc.ArrowFileReader;

/** An open Arrow IPC file, with the memory of its current batch. */
final class ArrowFile implements Closeable {
  private final BufferAllocator allocator = new RootAllocator();
  private final ArrowFileReader reader;
  private final VectorSchemaRoot batch;

  ArrowFile(Path path) throws IOException {
    reader =
        new ArrowFileReader(FileChannel.open(path), allocator, CommonsCompressionFactory.INSTANCE);
    try {
      batch = reader.getVectorSchemaRoot();
    } catch (IOException | RuntimeException e) {
      close();
      throw new IOException(path + ": not a readable Arrow file: " + e.getMessage(), e);
    }
  }

  /** Empty at first, and refilled by each {@link #advance}. */
  VectorSchemaRoot batch() {
    return batch;
  }

  boolean advance() throws IOException {
    return reader.loadNextBatch();
  }

  @Override
  public void close() throws IOException {
    try (allocator) {
      reader.close();
    }
  }
}
