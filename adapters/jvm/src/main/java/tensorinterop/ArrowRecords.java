package tensorinterop;

import java.io.IOException;
import java.nio.file.Path;
import java.util.List;

/**
 * Reads the stored records in order from an Arrow file, a folder of shards or a replay buffer, and
 * compares their checksums. It does not need ND4J. To train, use a {@link Loader}.
 *
 * <p>Arrow requires the JVM flag {@code --add-opens=java.base/java.nio=ALL-UNNAMED}.
 */
public final class ArrowRecords implements RecordReader {
  private static final int BATCH_ROWS = 256;

  /** Records with very large planes come in smaller batches. */
  private static final int BATCH_VALUES = 1 << 22;

  private final Store store;
  private final Layout layout;
  private final Unpacker unpacker;
  private final PackedRecords packed;
  private long next;

  private ArrowRecords(Store store, Path path) throws IOException {
    if (!(store.layout() instanceof Layout records)) {
      throw new IOException(
          path + ": expected records, found " + store.layout().kind() + "; a Loader reads those");
    }
    this.store = store;
    layout = records;
    unpacker = new Unpacker(Turning.none(layout));
    packed = new PackedRecords(layout);
  }

  public static ArrowRecords open(Path path) throws IOException {
    return new ArrowRecords(Store.open(List.of(path)), path);
  }

  /** The last records that were written to a replay buffer, or all if it has fewer. */
  public static ArrowRecords newest(Path buffer, long records) throws IOException {
    var store = new Store();
    ReplayBuffer.newest(buffer, records, store);
    return new ArrowRecords(store, buffer);
  }

  @Override
  public List<Column> columns() {
    return layout.columns();
  }

  @Override
  public Encoding encoding() {
    return layout.encoding();
  }

  @Override
  public RecordBatch read() throws IOException {
    return read(batchRows());
  }

  /** Up to so many records, from one stored batch. */
  RecordBatch read(int most) throws IOException {
    int rows = advance(most);
    if (rows == 0) {
      return null;
    }
    var planes = new float[rows * layout.planes().size()];
    RecordBatch rest = unpack(new FloatSink(planes));
    float[] policy = rest.policy().clone();
    return new RecordBatch(
        planes, policy, rest.outcome(), rest.outcomeMask(), rest.extras(), encoding());
  }

  /** Reads the next batch, and tells its length, which is 0 after the last. */
  int advance() throws IOException {
    return advance(batchRows());
  }

  private int batchRows() {
    return Math.max(1, Math.min(BATCH_ROWS, BATCH_VALUES / layout.planes().size()));
  }

  private int advance(int rows) throws IOException {
    if (next == store.count()) {
      return 0;
    }
    packed.fill(store.read(next, next + rows), layout.extras(), true);
    next += packed.rows();
    return packed.rows();
  }

  /** Puts that batch's planes in the sink, and gives the rest, valid until the next batch. */
  RecordBatch unpack(FloatSink planes) {
    for (int row = 0; row < packed.rows(); row++) {
      unpacker.planes(packed, row, 0, planes);
    }
    return packed.withoutPlanes();
  }

  @Override
  public void close() throws IOException {
    store.close();
  }
}
