package tensorinterop;

import static java.nio.ByteOrder.LITTLE_ENDIAN;

import java.io.IOException;
import java.nio.ByteBuffer;
import java.nio.channels.FileChannel;
import java.util.List;
import java.util.Objects;
import java.util.Optional;
import org.apache.arrow.flatbuf.Message;
import org.apache.arrow.vector.ipc.ReadChannel;
import org.apache.arrow.vector.ipc.message.ArrowBlock;
import org.apache.arrow.vector.ipc.message.MessageSerializer;
import org.apache.arrow.vector.types.pojo.Schema;

/** The headers in an Arrow file's body. Arrow's own reader allocates any length that one claims. */
final class ArrowMessages {
  /** The magic with its padding, and likewise what precedes a header: a marker and its length. */
  private static final int PREFIX = 8;

  private final FileChannel channel;

  ArrowMessages(FileChannel channel) {
    this.channel = channel;
  }

  /** The length of a batch, which its first column must share. */
  int rows(ArrowBlock block) throws IOException {
    var header = new org.apache.arrow.flatbuf.RecordBatch();
    ByteBuffer bytes = headerAt(block.getOffset()).orElseThrow(() -> new IOException("no header"));
    Message.getRootAsMessage(bytes).header(header);
    if (header.length() < 0 || header.length() != header.nodes(0).length()) {
      throw new IOException("its header has two lengths");
    }
    return Math.toIntExact(header.length());
  }

  /** No checksum covers the footer, but the body repeats its schema and ends after its batches. */
  void requireAgreement(Schema schema, List<ArrowBlock> blocks) throws IOException {
    Optional<ByteBuffer> first = headerAt(PREFIX);
    if (first.isEmpty()) {
      return; // Some writers lay the body out so that only the footer leads through it.
    }
    long end =
        blocks.stream()
            .mapToLong(
                block -> block.getOffset() + block.getMetadataLength() + block.getBodyLength())
            .reduce(2 * PREFIX + first.get().capacity(), Math::max);
    Schema repeated = MessageSerializer.deserializeSchema(Message.getRootAsMessage(first.get()));
    if (!schema.equals(repeated) || headerAt(end).isPresent()) {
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
    Objects.checkFromIndexSize(position, length, channel.size());
    var bytes = ByteBuffer.allocate(length).order(LITTLE_ENDIAN);
    new ReadChannel(channel.position(position)).readFully(bytes);
    return bytes.flip();
  }
}
