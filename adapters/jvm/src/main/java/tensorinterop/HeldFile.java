package tensorinterop;

import java.io.IOException;
import java.io.RandomAccessFile;
import java.nio.ByteBuffer;
import java.nio.file.Path;

/** A file that stays readable while others add to it or delete it. */
final class HeldFile implements SeekableFile {
  private static final int SLICE = 1 << 18;

  /** Unlike a channel, it is not closed by an interrupt, after which it might be gone. */
  private final RandomAccessFile file;

  private final long size;
  private long position;
  private boolean open = true;

  HeldFile(Path path) throws IOException {
    file = new RandomAccessFile(path.toFile(), "r");
    size = file.length();
  }

  @Override
  public long size() {
    return size;
  }

  @Override
  public HeldFile position(long position) {
    this.position = position;
    return this;
  }

  @Override
  public int read(ByteBuffer into) throws IOException {
    var bytes = new byte[Math.min(into.remaining(), SLICE)];
    file.seek(position);
    int count = file.read(bytes);
    if (count > 0) {
      into.put(bytes, 0, count);
      position += count;
    }
    return count;
  }

  @Override
  public boolean isOpen() {
    return open;
  }

  @Override
  public void close() throws IOException {
    open = false;
    file.close();
  }
}
