package tensorinterop;

import com.github.luben.zstd.Zstd;
import java.io.ByteArrayInputStream;
import java.io.IOException;
import java.util.ArrayList;
import java.util.List;
import java.util.Objects;
import org.apache.arrow.flatbuf.Buffer;
import org.apache.arrow.flatbuf.CompressionType;
import org.apache.arrow.flatbuf.RecordBatch;
import org.apache.arrow.memory.ArrowBuf;
import org.apache.arrow.vector.ipc.ReadChannel;
import org.apache.arrow.vector.ipc.message.ArrowBlock;
import org.apache.commons.compress.compressors.lz4.FramedLZ4CompressorInputStream;

/**
 * The buffers of a stored Arrow batch, decompressed on demand. Arrow's own codecs trust the sizes
 * that these declare, and its loader loses track of them when one is damaged.
 */
final class Buffers {
  /** The most that each codec can make of a byte. */
  private static final long ZSTD_INFLATION = 1 << 15;

  private static final long LZ4_INFLATION = 1 << 8;

  /** In place of a decompressed size, this says that the buffer is stored as it is. */
  private static final long STORED = -1;

  private final RecordBatch header;
  private final ArrowMemory memory;
  private final List<ArrowBuf> stored = new ArrayList<>();

  Buffers(RecordBatch header, ArrowMemory memory) {
    this.header = header;
    this.memory = memory;
  }

  static long mostDecompressed(RecordBatch header, long bytes) throws IOException {
    if (header.compression() == null) {
      return bytes;
    }
    return switch (header.compression().codec()) {
      case CompressionType.ZSTD -> bytes * ZSTD_INFLATION;
      case CompressionType.LZ4_FRAME -> bytes * LZ4_INFLATION;
      default -> throw new IOException("expected zstd or LZ4, found another codec");
    };
  }

  /** Reads the batch's body, and checks every size that it declares. */
  void read(SeekableFile file, ArrowBlock block) throws IOException {
    long length = block.getBodyLength();
    ArrowBuf body = memory.lend(length);
    var in = new ReadChannel(file.position(block.getOffset() + block.getMetadataLength()));
    if (in.readFully(body, length) != length) {
      throw new IOException("the file ends within it");
    }
    long total = 0;
    for (int i = 0; i < header.buffersLength(); i++) {
      Buffer place = header.buffers(i);
      Objects.checkFromIndexSize(place.offset(), place.length(), length);
      stored.add(body.slice(place.offset(), place.length()));
      long size = size(stored.get(i));
      total += size;
      Limits.require("decompressed bytes in a batch", total, Limits.BATCH_BYTES);
      Limits.require(
          "decompressed bytes from a buffer of " + place.length(),
          size,
          mostDecompressed(header, place.length()));
    }
  }

  int count() {
    return stored.size();
  }

  /** One whose capacity is its exact size. It is valid until the memory is taken back. */
  ArrowBuf get(int index) throws IOException {
    ArrowBuf buffer = stored.get(index);
    if (!isFramed(buffer)) {
      return buffer;
    }
    ArrowBuf frame = buffer.slice(Long.BYTES, buffer.capacity() - Long.BYTES);
    long size = buffer.getLong(0);
    if (size == STORED) {
      return frame;
    }
    ArrowBuf values = memory.lend(size);
    boolean zstd = header.compression().codec() == CompressionType.ZSTD;
    if (size > 0 && !(zstd ? fromZstd(frame, values) : fromLz4(frame, values))) {
      throw new IOException("a buffer does not decompress to the " + size + " bytes it declares");
    }
    return values;
  }

  private boolean isFramed(ArrowBuf buffer) {
    return header.compression() != null && buffer.capacity() > 0;
  }

  private long size(ArrowBuf buffer) throws IOException {
    if (isFramed(buffer) && buffer.capacity() < Long.BYTES) {
      throw new IOException("a compressed buffer does not declare its size");
    }
    return isFramed(buffer) && buffer.getLong(0) != STORED ? buffer.getLong(0) : buffer.capacity();
  }

  private static boolean fromZstd(ArrowBuf frame, ArrowBuf values) {
    return values.capacity()
        == Zstd.decompressUnsafe(
            values.memoryAddress(), values.capacity(), frame.memoryAddress(), frame.capacity());
  }

  private static boolean fromLz4(ArrowBuf frame, ArrowBuf values) throws IOException {
    byte[] compressed = ArrowColumns.bytes(frame, 0, Math.toIntExact(frame.capacity()));
    try (var in = new FramedLZ4CompressorInputStream(new ByteArrayInputStream(compressed))) {
      var piece = new byte[1 << 13];
      long done = 0;
      for (int count = in.read(piece); count >= 0; done += count, count = in.read(piece)) {
        if (count > values.capacity() - done) {
          return false;
        }
        values.setBytes(done, piece, 0, count);
      }
      return done == values.capacity();
    }
  }
}
