package tensorinterop.onnx;

import java.nio.ByteBuffer;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.stream.IntStream;
import tensorinterop.Batch;
import tensorinterop.Column;
import tensorinterop.ElementType;
import tensorinterop.ExtraColumn;
import tensorinterop.Tensor;

/** A loader's batch as a model's inputs. */
final class Batches {
  private Batches() {}

  static Map<String, Tensor> inputs(List<Port> ports, Column planes, Batch batch) {
    boolean named = ports.stream().anyMatch(port -> port.name().equals("planes"));
    var tensors = new HashMap<String, Tensor>();
    for (Port port : ports) {
      boolean takesPlanes = named ? port.name().equals("planes") : tensors.isEmpty();
      tensors.put(
          port.name(),
          takesPlanes
              ? Tensor.of(batch.planes(), shapeOf(planes, batch.size()))
              : tensorOf(extraFor(port, batch), batch.size()));
    }
    return tensors;
  }

  private static ExtraColumn extraFor(Port port, Batch batch) {
    for (ExtraColumn extra : batch.extras()) {
      if (extra.column().name().equals(port.name())) {
        return extra;
      }
    }
    throw new IllegalArgumentException(
        "it takes %s, which the batch lacks; ask the loader for the column \"%s\""
            .formatted(port, port.name()));
  }

  /** A null becomes 0. */
  static Tensor tensorOf(ExtraColumn extra, int rows) {
    Column column = extra.column();
    ElementType type =
        switch (column.dtype()) {
          case STRING, BINARY ->
              throw new IllegalArgumentException("expected numbers or booleans, found " + column);
          default -> ElementType.valueOf(column.dtype().name());
        };
    int width = column.size() * type.bytes();
    var bytes = ByteBuffer.allocate(Math.multiplyExact(rows, width));
    for (int row = 0; row < rows; row++) {
      ByteBuffer into = bytes.slice(row * width, width);
      extra.get(row).ifPresent(type == ElementType.BOOL ? bits -> unpack(bits, into) : into::put);
    }
    return new Tensor(type, shapeOf(column, rows), bytes);
  }

  private static void unpack(ByteBuffer bits, ByteBuffer into) {
    for (int i = 0; i < into.limit(); i++) {
      into.put((byte) (bits.get(i / Byte.SIZE) >> i % Byte.SIZE & 1));
    }
  }

  private static long[] shapeOf(Column column, int rows) {
    IntStream sizes = column.shape().stream().mapToInt(size -> size);
    return IntStream.concat(IntStream.of(rows), sizes).asLongStream().toArray();
  }
}
