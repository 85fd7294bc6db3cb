package tensorinterop;

import static java.nio.ByteOrder.LITTLE_ENDIAN;
import static java.nio.charset.StandardCharsets.US_ASCII;

import java.io.IOException;
import java.nio.ByteBuffer;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.List;
import java.util.Optional;
import org.apache.arrow.flatbuf.Block;
import org.apache.arrow.flatbuf.Footer;
import org.apache.arrow.flatbuf.Message;
import org.apache.arrow.flatbuf.MessageHeader;
import org.apache.arrow.flatbuf.RecordBatch;
import org.apache.arrow.vector.ipc.ReadChannel;
import org.apache.arrow.vector.ipc.message.ArrowBlock;
import org.apache.arrow.vector.ipc.message.MessageSerializer;
import org.apache.arrow.vector.types.pojo.Schema;

/** An Arrow file's footer and headers. Arrow's own reader allocates any length that one claims. */
final class ArrowMessages {
  /** The magic with its padding, and likewise what precedes a header: a marker and its length. */
  private static final int PREFIX = 8;

  private static final String MAGIC = "ARROW1";

  private final SeekableFile channel;
  private final Schema schema;
  private final List<ArrowBlock> blocks = new ArrayList<>();

  /** Those of a stream that starts at this byte. It lists no batches: see {@link #blockAt}. */
  ArrowMessages(SeekableFile channel, long start) throws IOException {
    this.channel = channel;
    Message first = messageAt(start);
    if (first.headerType() != MessageHeader.Schema) {
      throw new IOException("it does not start with a schema");
    }
    var stored = new org.apache.arrow.flatbuf.Schema();
    schema = ArrowSchemas.convert(first.header(stored) == null ? null : stored);
  }

  ArrowMessages(SeekableFile channel) throws IOException {
    this.channel = channel;
    long end = channel.size() - Integer.BYTES - MAGIC.length();
    ByteBuffer tail = read(end, Integer.BYTES + MAGIC.length());
    int length = tail.getInt();
    if (!US_ASCII.decode(tail).toString().equals(MAGIC)) {
      throw new IOException("it does not end in " + MAGIC);
    }
    Footer footer = Footer.getRootAsFooter(read(end - length, length));
    schema = ArrowSchemas.convert(footer.schema());
    Limits.require("batches in a footer of its size", footer.recordBatchesLength(), length);
    for (int i = 0; i < footer.recordBatchesLength(); i++) {
      Block block = footer.recordBatches(i);
      blocks.add(new ArrowBlock(block.offset(), block.metaDataLength(), block.bodyLength()));
    }
    requireAgreement(endOfBatches(end - length));
  }

  Schema schema() {
    return schema;
  }

  List<ArrowBlock> blocks() {
    return blocks;
  }

  /** The message that is said to lie here, and to have this size. */
  ArrowBlock blockAt(long position, long size) throws IOException {
    Message message = messageAt(position);
    int header = PREFIX + message.getByteBuffer().capacity();
    if (message.bodyLength() != size - header || size < header) {
      throw new IOException("it does not have the " + size + " bytes that its index states");
    }
    return new ArrowBlock(position, header, size - header);
  }

  private Message messageAt(long position) throws IOException {
    return Message.getRootAsMessage(
        headerAt(position).orElseThrow(() -> new IOException("no header at byte " + position)));
  }

  /** That of a batch, whose first column must share its length. */
  RecordBatch header(ArrowBlock block) throws IOException {
    ByteBuffer bytes = headerAt(block.getOffset()).orElseThrow(() -> new IOException("no header"));
    Message message = Message.getRootAsMessage(bytes);
    if (message.headerType() != MessageHeader.RecordBatch
        || PREFIX + bytes.capacity() != block.getMetadataLength()) {
      throw new IOException("its header is not the one that the footer lists");
    }
    var header = (RecordBatch) message.header(new RecordBatch());
    if (header.nodesLength() > 0 && header.length() != header.nodes(0).length()) {
      throw new IOException("its header has two lengths");
    }
    Limits.require("bytes in a batch", block.getBodyLength(), Limits.BATCH_BYTES);
    long bits = Byte.SIZE * Buffers.mostDecompressed(header, block.getBodyLength());
    Limits.require(
        "rows in a batch of its size", header.length(), Math.min(bits, Integer.MAX_VALUE));
    return header;
  }

  /** Refuses batches that overlap, or that pass the footer. */
  private long endOfBatches(long footer) throws IOException {
    long end = 0;
    for (ArrowBlock block :
        blocks.stream().sorted(Comparator.comparingLong(ArrowBlock::getOffset)).toList()) {
      if (block.getOffset() < end
          || block.getOffset() > footer
          || block.getMetadataLength() < PREFIX
          || block.getBodyLength() < 0
          || block.getBodyLength() > footer - block.getOffset() - block.getMetadataLength()) {
        throw new IOException(
            "its footer lists a batch that cannot be at byte " + block.getOffset());
      }
      end = block.getOffset() + block.getMetadataLength() + block.getBodyLength();
    }
    return end;
  }

  /** No checksum covers the footer, but the body repeats its schema and ends after its batches. */
  private void requireAgreement(long endOfBatches) throws IOException {
    Optional<ByteBuffer> first = headerAt(PREFIX);
    if (first.isEmpty()) {
      return; // Some writers lay the body out so that only the footer leads through it.
    }
    long end = Math.max(2 * PREFIX + first.get().capacity(), endOfBatches);
    var repeated = new org.apache.arrow.flatbuf.Schema();
    if (Message.getRootAsMessage(first.get()).header(repeated) == null
        || !schema.equals(ArrowSchemas.convert(repeated))
        || headerAt(end).isPresent()) {
      throw new IOException("its footer and its body disagree");
    }
  }

  private Optional<ByteBuffer> headerAt(long position) throws IOException {
    ByteBuffer prefix = read(position, PREFIX);
    int length = prefix.getInt(Integer.BYTES);
    return prefix.getInt(0) == MessageSerializer.IPC_CONTINUATION_TOKEN && length != 0
        ? Optional.of(read(position + PREFIX, length))
        : Optional.empty();
  }

  private ByteBuffer read(long position, int length) throws IOException {
    Limits.require("bytes in a header or a footer", length, Limits.HEADER_BYTES);
    if (position < 0 || position > channel.size() - length) {
      throw new IOException("it is too short for a header or a footer of " + length + " bytes");
    }
    var bytes = ByteBuffer.allocate(length).order(LITTLE_ENDIAN);
    new ReadChannel(channel.position(position)).readFully(bytes);
    return bytes.flip();
  }
}
