package tensorinterop;

import java.io.IOException;
import java.nio.file.Path;
import java.util.Iterator;
import java.util.List;

/**
 * Reads canonical records in order from an Arrow file or a folder of shards, and compares their
 * stored checksums. It does not need ND4J. To train, use a {@link Loader}.
 *
 * <p>Arrow requires the JVM flag {@code --add-opens=java.base/java.nio=ALL-UNNAMED}.
 */
public final class ArrowRecords implements RecordReader {
  private static final int BATCH_ROWS = 256;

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
    while (next == shard.count()) {
      if (!shards.hasNext()) {
        return null;
      }
      shard.close();
      shard = new RecordFiles(List.of(shards.next()), layout);
      next = 0;
    }
    shard.read(next, next + BATCH_ROWS, layout.extras(), true, packed);
    next += packed.rows();
    var planes = new float[packed.rows() * layout.planes().size()];
    var sink = new FloatSink(planes);
    for (int row = 0; row < packed.rows(); row++) {
      unpacker.planes(packed, row, Symmetry.IDENTITY, sink);
    }
    return new RecordBatch(
        planes, packed.policy.clone(), packed.outcome, packed.outcomeMask, packed.extras);
  }

  @Override
  public void close() throws IOException {
    shard.close();
  }
}
