package tensorinterop;

import java.io.IOException;
import java.nio.file.Path;
import java.util.Iterator;
import java.util.List;

/**
 * Reads the stored records in order from an Arrow file or a folder of shards, and compares their
 * checksums. It does not need ND4J. To train, use a {@link Loader}.
 *
 * <p>Arrow requires the JVM flag {@code --add-opens=java.base/java.nio=ALL-UNNAMED}.
 */
public final class ArrowRecords implements RecordReader {
  private static final int BATCH_ROWS = 256;

  /** Records with very large planes come in smaller batches. */
  private static final int BATCH_VALUES = 1 << 22;

  private final Iterator<Path> shards;
  private final Layout layout;
  private final Unpacker unpacker;
  private final PackedRecords packed;
  private RecordFiles shard;
  private long next;

  private ArrowRecords(List<Path> shards) throws IOException {
    this.shards = shards.iterator();
    shard = new RecordFiles(List.of(this.shards.next()), null);
    layout = shard.layout();
    unpacker = new Unpacker(layout, List.of(Symmetry.IDENTITY));
    packed = new PackedRecords(layout);
  }

  public static ArrowRecords open(Path path) throws IOException {
    return new ArrowRecords(RecordFiles.shards(path));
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
    int rows = advance();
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
    while (next == shard.count()) {
      if (!shards.hasNext()) {
        return 0;
      }
      shard.close();
      shard = new RecordFiles(List.of(shards.next()), layout);
      next = 0;
    }
    int rows = Math.max(1, Math.min(BATCH_ROWS, BATCH_VALUES / layout.planes().size()));
    shard.read(next, next + rows, layout.extras(), true, packed);
    next += packed.rows();
    return packed.rows();
  }

  /** Puts that batch's planes in the sink, and gives the rest, valid until the next batch. */
  RecordBatch unpack(FloatSink planes) {
    for (int row = 0; row < packed.rows(); row++) {
      unpacker.planes(packed, row, Symmetry.IDENTITY, planes);
    }
    return packed.withoutPlanes();
  }

  @Override
  public void close() throws IOException {
    shard.close();
  }
}
