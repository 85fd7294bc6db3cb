package tensorinterop;

import java.io.IOException;
import java.nio.FloatBuffer;
import java.util.List;
import java.util.Map;
import java.util.stream.IntStream;

/** A window holds the packed training values of records, and a batch turns and widens them. */
final class RecordFeed implements Feed, Window.Packer<PackedRecords> {
  private final Layout layout;
  private final Roles roles;
  private final Turning turning;
  private final List<Column> extras;
  private final List<Column> columnsToRead;
  private final Unpacker unpacker;
  private final Window<PackedRecords> window;

  RecordFeed(Store store, Layout layout, Roles roles, Turning turning, List<Column> extras) {
    this.layout = layout;
    this.roles = roles;
    this.turning = turning;
    this.extras = extras;
    columnsToRead =
        layout.extras().stream()
            .filter(column -> extras.contains(column) || TrainingValues.isWeight(column))
            .toList();
    unpacker = new Unpacker(turning);
    window = new Window<>(store, this);
  }

  @Override
  public Window<?> window() {
    return window;
  }

  @Override
  public PackedRecords pack(Store.Rows rows, boolean verify, PackedRecords old) throws IOException {
    PackedRecords piece = old == null ? new PackedRecords(layout) : old;
    piece.fill(rows, columnsToRead, verify);
    piece.toTrainingValues();
    return piece;
  }

  @Override
  public int rows(PackedRecords piece) {
    return piece.rows();
  }

  Batch batch(Epoch epoch, long position, int rows) throws IOException {
    var planes = new float[rows * layout.planes().size()];
    var policy = new float[rows * layout.policy().size()];
    return into(new FloatSink(planes), FloatBuffer.wrap(policy), epoch, position, rows)
        .with(planes, policy);
  }

  /** The planes and the policy go where the caller says, and are null in the batch. */
  Batch into(FloatSink planes, FloatBuffer policy, Epoch epoch, long position, int rows)
      throws IOException {
    var policyMask = new float[rows];
    var outcome = new float[rows];
    var outcomeMask = new float[rows];
    var values = new byte[extras.size()][rows][];
    var index = new long[rows];
    var symmetries = new int[rows];
    for (int row = 0; row < rows; row++) {
      index[row] = epoch.rowAt(position + row);
      int symmetry = symmetries[row] = epoch.order().symmetry(index[row]);
      Window.Location<PackedRecords> at = window.find(index[row]);
      PackedRecords from = at.piece();
      from.prefetch(at.row());
      unpacker.planes(from, at.row(), symmetry, planes);
      unpacker.policy(from, at.row(), symmetry, policy);
      policyMask[row] = from.policyMask[at.row()];
      outcome[row] = from.outcome[at.row()];
      outcomeMask[row] = from.outcomeMask[at.row()];
      for (int i = 0; i < values.length; i++) {
        values[i][row] = turning.extra(i, from.extra(extras.get(i)).bytes(at.row()), symmetry);
      }
    }
    return new Batch(
        null,
        null,
        policyMask,
        outcome,
        outcomeMask,
        IntStream.range(0, values.length)
            .mapToObj(i -> new ExtraColumn(extras.get(i), values[i]))
            .toList(),
        index,
        turning.named(symmetries),
        symmetries);
  }

  @Override
  public ExampleBatch examples(Epoch epoch, long position, int rows) throws IOException {
    Batch batch = batch(epoch, position, rows);
    var values =
        Map.of("planes", batch.planes(), "policy", batch.policy(), "outcome", batch.outcome());
    var masks = Map.of("policy", batch.policyMask(), "outcome", batch.outcomeMask());
    return ExampleBatch.of(
        roles,
        name -> Tensor.of(values.get(name), layout.column(name).batchShape(rows)),
        name -> masks.containsKey(name) ? Tensor.of(masks.get(name), rows) : null,
        batch.extras(),
        batch.index());
  }
}
