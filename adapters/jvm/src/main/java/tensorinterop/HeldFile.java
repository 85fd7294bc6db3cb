package tensorinterop;

import java.io.IOException;
import java.io.RandomAccessFile;
import java.nio.ByteBuffer;
import java.nio.file.Path;

/** A file that stays readable while others add to it or delete it. */
final class HeldFile implements SeekableFile {
  /** A log's batches are small, so one call of the system serves several. */
  private static final int AHEAD = 1 << 15;

  /** Unlike a channel, it is not closed by an interrupt, after which it might be gone. */
  private final RandomAccessFile file;

  private final long size;
  private byte[] ahead;
  private long aheadStart;
  private int aheadCount;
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
    if (position >= size) {
      return -1;
    }
    if (position < aheadStart || position >= aheadStart + aheadCount) {
      ahead = ahead == null ? new byte[(int) Math.min(size, AHEAD)] : ahead;
      int wanted = (int) Math.min(ahead.length, size - position);
      aheadCount = 0;
      file.seek(position);
      file.readFully(ahead, 0, wanted);
      aheadStart = position;
      aheadCount = wanted;
    }
    int skipped = (int) (position - aheadStart);
    int count = Math.min(into.remaining(), aheadCount - skipped);
    into.put(ahead, skipped, count);
    position += count;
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
