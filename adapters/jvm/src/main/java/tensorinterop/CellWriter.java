package tensorinterop;

import java.io.IOException;
import java.nio.channels.WritableByteChannel;
import org.apache.arrow.memory.BufferAllocator;
import org.apache.arrow.vector.VectorSchemaRoot;
import org.apache.arrow.vector.ipc.ArrowFileWriter;
import org.apache.arrow.vector.ipc.message.ArrowRecordBatch;
import org.apache.arrow.vector.types.pojo.Schema;

/** Writes an Arrow file of batches that are already made. */
final class CellWriter extends ArrowFileWriter {
  CellWriter(Schema schema, BufferAllocator allocator, WritableByteChannel out) {
    super(VectorSchemaRoot.create(schema, allocator), null, out);
  }

  void write(ArrowRecordBatch batch) throws IOException {
    start();
    writeRecordBatch(batch);
  }
}
