package tensorinterop;

import java.io.IOException;
import java.nio.ByteBuffer;
import java.nio.channels.ClosedByInterruptException;
import java.nio.channels.FileChannel;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.attribute.BasicFileAttributes;
import java.util.Arrays;
import java.util.List;

/**
 * A file to read that survives an interrupt, which closes a {@link FileChannel} for good. DL4J's
 * asynchronous iterators interrupt the reading thread on every {@code reset()}.
 */
final class UninterruptibleFile implements SeekableFile {
  private final Path path;
  private final List<Object> identity;
  private final long size;
  private FileChannel channel;
  private long position;

  UninterruptibleFile(Path path) throws IOException {
    this.path = path;
    identity = identity(path);
    size = Files.size(path);
    channel = FileChannel.open(path);
  }

  /** What differs once a file has been changed or replaced. */
  static List<Object> identity(Path path) throws IOException {
    var attributes = Files.readAttributes(path, BasicFileAttributes.class);
    return Arrays.asList(attributes.fileKey(), attributes.size(), attributes.lastModifiedTime());
  }

  static void requireUnchanged(Path path, List<Object> identity) throws IOException {
    if (!identity(path).equals(identity)) {
      throw new IOException(path + ": it has changed since it was opened; open it again");
    }
  }

  @Override
  public long size() {
    return size;
  }

  @Override
  public UninterruptibleFile position(long position) {
    this.position = position;
    return this;
  }

  /** An interrupted thread is still interrupted afterwards. */
  @Override
  public int read(ByteBuffer into) throws IOException {
    int start = into.position();
    try {
      int count = channel.read(into, position);
      position += Math.max(count, 0);
      return count;
    } catch (ClosedByInterruptException e) {
      Thread.interrupted();
      try {
        requireUnchanged(path, identity);
        channel = FileChannel.open(path);
        return read(into.position(start));
      } finally {
        Thread.currentThread().interrupt();
      }
    }
  }

  @Override
  public boolean isOpen() {
    return channel.isOpen();
  }

  @Override
  public void close() throws IOException {
    channel.close();
  }
}
