package tensorinterop;

import java.nio.ByteBuffer;
import org.apache.arrow.memory.BufferAllocator;
import org.apache.arrow.memory.RootAllocator;

/** Arrow's allocators, which work only in a JVM that has a certain flag. */
final class ArrowMemory {
  private ArrowMemory() {}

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
}
