package tensorinterop;

import java.lang.ref.WeakReference;
import java.util.ArrayDeque;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.Deque;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import org.bytedeco.javacpp.BytePointer;
import org.bytedeco.javacpp.Pointer;
import org.nd4j.linalg.api.buffer.DataBuffer;
import org.nd4j.linalg.api.buffer.DataType;
import org.nd4j.linalg.api.ndarray.INDArray;
import org.nd4j.linalg.factory.Nd4j;

/**
 * Off-heap memory for an iterator's arrays, used again once they are closed or unreachable.
 *
 * <p>ND4J frees an array only after a collection, and the heap, which starts collections, does not
 * feel what lies off it. So the pool asks for one when it would otherwise pass its budget.
 */
final class ArrayPool {
  private static final long BUDGET = Math.min(512L << 20, Runtime.getRuntime().maxMemory() / 4);

  /** What ND4J keeps for an array besides its values, roughly. */
  private static final long OVERHEAD = 4096;

  /** The latest allocations are checked each time, since their memory may be in the cache. */
  private static final int RECENT = 32;

  /** ND4J's views of an array all refer to its buffer. */
  private record Allocation(BytePointer memory, WeakReference<DataBuffer> buffer) {}

  private final List<Allocation> inUse = new ArrayList<>();
  private final Map<Long, Deque<BytePointer>> free = new HashMap<>();
  private long bytesInUse;
  private long limit = BUDGET;

  /** A row-major array with any values. */
  INDArray take(DataType type, long... shape) {
    long length = Arrays.stream(shape).reduce(1, Math::multiplyExact);
    if (length == 0) {
      return Nd4j.create(type, shape);
    }
    BytePointer memory = memory(length * type.width());
    // ND4J takes a pointer's capacity for a count of values. The copy keeps the original alive.
    DataBuffer buffer = Nd4j.createBuffer(new BytePointer(memory).capacity(length), length, type);
    inUse.add(new Allocation(memory, new WeakReference<>(buffer)));
    bytesInUse += memory.capacity() + OVERHEAD;
    return Nd4j.create(buffer, shape, Nd4j.getStrides(shape, 'c'), 0, 'c', type);
  }

  private BytePointer memory(long bytes) {
    // Rounding up by at most an eighth lets batches of varying length share memory.
    long step = Math.max(64, Long.highestOneBit(bytes) / 8);
    long capacity = (bytes + step - 1) / step * step;
    int count = inUse.size();
    inUse.subList(Math.max(0, count - RECENT), count).removeIf(this::reclaimIfUnused);
    if (bytesInUse + capacity > limit) {
      free.values().stream().flatMap(Deque::stream).forEach(Pointer::close);
      free.clear();
      System.gc();
      inUse.removeIf(this::reclaimIfUnused);
      limit = bytesInUse + Math.max(bytesInUse, BUDGET);
    }
    BytePointer memory = freeOf(capacity).poll();
    // The extra reference keeps a caller's PointerScope from freeing it.
    return memory == null ? new BytePointer(capacity).retainReference() : memory;
  }

  private Deque<BytePointer> freeOf(long capacity) {
    return free.computeIfAbsent(capacity, size -> new ArrayDeque<>());
  }

  private boolean reclaimIfUnused(Allocation allocation) {
    DataBuffer buffer = allocation.buffer.get();
    if (buffer != null && !buffer.wasClosed()) {
      return false;
    }
    bytesInUse -= allocation.memory.capacity() + OVERHEAD;
    freeOf(allocation.memory.capacity()).push(allocation.memory);
    return true;
  }
}
