package tensorinterop.onnx;

import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import java.util.HashMap;
import java.util.Map;
import java.util.Queue;
import java.util.concurrent.ConcurrentLinkedQueue;

/**
 * Memory off the heap for inputs, used again and again. Only the collector frees such memory, so
 * new buffers for each prediction would pile up between its runs.
 */
final class DirectBuffers {
  private final Queue<Loan> idle = new ConcurrentLinkedQueue<>();

  /** The buffers of one prediction. */
  final class Loan implements AutoCloseable {
    private final Map<String, ByteBuffer> byInput = new HashMap<>();

    ByteBuffer copyOf(String input, ByteBuffer values) {
      int size = values.remaining();
      ByteBuffer buffer = byInput.get(input);
      if (buffer == null || buffer.capacity() < size) {
        buffer = ByteBuffer.allocateDirect(size);
        byInput.put(input, buffer);
      }
      return buffer.slice(0, size).put(values).flip().order(ByteOrder.nativeOrder());
    }

    @Override
    public void close() {
      idle.add(this);
    }
  }

  Loan borrow() {
    Loan loan = idle.poll();
    return loan == null ? new Loan() : loan;
  }

  void clear() {
    idle.clear();
  }
}
