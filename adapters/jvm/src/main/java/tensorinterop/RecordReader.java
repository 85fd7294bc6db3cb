package tensorinterop;

import java.io.Closeable;
import java.io.IOException;
import java.util.List;

/** Reads a dataset's stored values once, in order. */
public interface RecordReader extends Closeable {
  /** Planes, policy and outcome, then any extra columns. */
  List<Column> columns();

  default Encoding encoding() {
    return Encoding.RAW;
  }

  /** The next batch, or null after the last. */
  RecordBatch read() throws IOException;
}
