package tensorinterop;

import static java.nio.ByteOrder.LITTLE_ENDIAN;

import java.io.ByteArrayOutputStream;
import java.nio.ByteBuffer;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import org.apache.arrow.compression.ZstdCompressionCodec;
import org.apache.arrow.memory.ArrowBuf;
import org.apache.arrow.memory.BufferAllocator;
import org.apache.arrow.vector.compression.CompressionCodec;
import org.apache.arrow.vector.compression.CompressionUtil;
import org.apache.arrow.vector.compression.NoCompressionCodec;
import org.apache.arrow.vector.ipc.message.ArrowFieldNode;
import org.apache.arrow.vector.ipc.message.ArrowRecordBatch;

/** Makes Arrow's batches of cells ({@code schemas/digest.md}). */
final class CellBatches {
  private final List<Column> columns;
  private final BufferAllocator allocator;
  private final CompressionCodec codec;
  private final List<ArrowFieldNode> nodes = new ArrayList<>();
  private final List<ArrowBuf> buffers = new ArrayList<>();

  /** The buffers are made here, because Arrow's vectors would add a validity bit to every value. */
  CellBatches(List<Column> columns, boolean compress, BufferAllocator allocator) {
    this.columns = columns;
    this.allocator = allocator;
    codec = compress ? new ZstdCompressionCodec() : NoCompressionCodec.INSTANCE;
  }

  /** Each record has a cell for each of the columns. The caller closes the batch. */
  ArrowRecordBatch of(List<byte[][]> records) {
    try {
      for (int index = 0; index < columns.size(); index++) {
        int column = index;
        List<byte[]> cells = records.stream().map(record -> record[column]).toList();
        if (columns.get(column).isScalar()) {
          addScalars(columns.get(column), cells);
        } else {
          addTensors(columns.get(column), cells);
        }
      }
      return new ArrowRecordBatch(
          records.size(),
          List.copyOf(nodes),
          List.copyOf(buffers),
          CompressionUtil.createBodyCompression(codec));
    } finally {
      buffers.forEach(ArrowBuf::close);
      buffers.clear();
      nodes.clear();
    }
  }

  private void addTensors(Column column, List<byte[]> cells) {
    for (long length : new long[] {cells.size(), (long) cells.size() * column.size()}) {
      nodes.add(new ArrowFieldNode(length, 0));
      buffers.add(allocator.getEmpty());
    }
    addPacked(cells, 0, column.size() * column.dtype().bits());
  }

  /** A scalar's cell is a byte that is 1 unless it is null, and then its value. */
  private void addScalars(Column column, List<byte[]> cells) {
    nodes.add(
        new ArrowFieldNode(cells.size(), cells.stream().filter(cell -> cell[0] == 0).count()));
    addPacked(cells, 0, 1);
    if (column.dtype().bits() > 0) {
      addPacked(cells, Byte.SIZE, column.dtype().bits());
      return;
    }
    int header = 1 + Integer.BYTES;
    var offsets =
        ByteBuffer.allocate((cells.size() + 1) * Integer.BYTES).order(LITTLE_ENDIAN).putInt(0);
    var text = new ByteArrayOutputStream();
    for (byte[] cell : cells) {
      if (cell[0] != 0) {
        text.write(cell, header, cell.length - header);
      }
      offsets.putInt(text.size());
    }
    add(offsets.array(), offsets.capacity());
    add(text.toByteArray(), text.size());
  }

  /** Joins {@code count} bits of each cell, from bit {@code start} on; zeros where it has none. */
  private void addPacked(List<byte[]> cells, int start, int count) {
    int length = (cells.size() * count + 7) / 8;
    var packed = new byte[length + Bits.SLACK];
    for (int row = 0; row < cells.size(); row++) {
      byte[] cell = Arrays.copyOf(cells.get(row), (start + count + 7) / 8 + Bits.SLACK);
      Bits.copy(cell, start, packed, row * count, count);
    }
    add(packed, length);
  }

  private void add(byte[] bytes, int length) {
    ArrowBuf buffer = allocator.buffer(length);
    if (length > 0) {
      buffer.writeBytes(bytes, 0, length);
      buffer = codec.compress(allocator, buffer);
    }
    buffers.add(buffer);
  }
}
