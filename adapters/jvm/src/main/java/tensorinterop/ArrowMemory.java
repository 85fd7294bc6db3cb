package tensorinterop;

import java.nio.ByteBuffer;
import java.util.ArrayDeque;
import java.util.Deque;
import org.apache.arrow.memory.ArrowBuf;
import org.apache.arrow.memory.BufferAllocator;
import org.apache.arrow.memory.RootAllocator;

/** The memory of one batch after another. Fresh pages cost half as much as decompressing does. */
final class ArrowMemory implements AutoCloseable {
  private final BufferAllocator allocator = allocator();
  private final Deque<ArrowBuf> spare = new ArrayDeque<>();
  private final Deque<ArrowBuf> lent = new ArrayDeque<>();

  /** Arrow's allocators work only in a JVM that has a certain flag. */
  static BufferAllocator allocator() {
    if (!ByteBuffer.class.getModule().isOpen("java.nio", RootAllocator.class.getModule())) {
      Module arrow = RootAllocator.class.getModule();
      throw new IllegalStateException(
          "Arrow cannot work in this JVM; start it with --add-opens=java.base/java.nio="
              + (arrow.isNamed() ? arrow.getName() : "ALL-UNNAMED")
              + " (for tests under Maven, in Surefire's argLine)");
    }
    return new RootAllocator();
  }

  /** For vectors that are to hold its buffers. */
  BufferAllocator owner() {
    return allocator;
  }

  /** Exactly so many bytes, of any value. They are valid until {@link #takeBack}. */
  ArrowBuf lend(long bytes) {
    // Batches ask for their buffers in one order, and for like sizes.
    ArrowBuf buffer = spare.isEmpty() ? allocator.getEmpty() : spare.remove();
    if (buffer.capacity() < bytes || buffer.capacity() / 4 > bytes) {
      buffer.close();
      buffer = allocator.buffer(bytes);
    }
    lent.add(buffer);
    return buffer.slice(0, bytes).clear();
  }

  /** All that was lent may be lent again. */
  void takeBack() {
    while (!lent.isEmpty()) {
      spare.push(lent.removeLast());
    }
  }

  /** Frees all that it holds. It can lend again. */
  void free() {
    takeBack();
    spare.forEach(ArrowBuf::close);
    spare.clear();
  }

  @Override
  public void close() {
    free();
    allocator.close();
  }
}
