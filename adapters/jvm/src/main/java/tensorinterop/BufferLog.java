package tensorinterop;

import java.io.FileOutputStream;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.function.LongFunction;

/** One log of a replay buffer, while it is written. No byte waits in this process. */
final class BufferLog {
  private static final long FULL = 64 << 20;

  private final Path marker;
  private FileOutputStream segment;
  private FileOutputStream index;
  private long size;

  BufferLog(Path folder, String name, byte[] schema) throws IOException {
    marker = Files.createFile(folder.resolve(name + ".open"));
    try {
      segment = new FileOutputStream(folder.resolve(name + ".arrows").toFile());
      segment.write(schema);
      size = schema.length;
      index = new FileOutputStream(folder.resolve(name + ".index").toFile());
    } catch (IOException e) {
      leave();
      throw e;
    }
  }

  /** Tells whether the write is acknowledged. If not, a merge has taken this log. */
  boolean append(byte[] message, LongFunction<IndexEntry> entryAt) throws IOException {
    segment.write(message);
    index.write(entryAt.apply(size).toBytes());
    size += message.length;
    return Files.exists(marker);
  }

  boolean isFull() {
    return size > FULL;
  }

  /** Has the system store all that was appended, and then leaves. */
  void finish() throws IOException {
    try {
      segment.getFD().sync();
      index.getFD().sync();
    } finally {
      leave();
    }
  }

  void leave() throws IOException {
    try {
      for (FileOutputStream file : new FileOutputStream[] {segment, index}) {
        if (file != null) {
          file.close();
        }
      }
    } finally {
      Files.deleteIfExists(marker);
    }
  }
}
