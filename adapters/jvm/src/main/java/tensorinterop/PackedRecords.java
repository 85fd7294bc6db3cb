package tensorinterop;

import java.io.IOException;
import java.nio.ByteBuffer;
import java.nio.FloatBuffer;
import java.util.List;
import java.util.OptionalInt;
import java.util.function.IntFunction;
import org.apache.arrow.vector.FieldVector;
import org.apache.arrow.vector.UInt4Vector;
import org.apache.arrow.vector.VectorSchemaRoot;

/** Consecutive records of one Arrow batch, as compact as they are stored. It can be refilled. */
final class PackedRecords {
  private final Layout layout;
  private final int moves;
  private final int batchRows;
  private int planeBits;
  private int rows;
  private int firstBit;
  private int prefetched; // Only keeps the JIT from dropping the reads of prefetch.

  /** In a replay buffer it may be narrower than the layout's. */
  DType planeType;

  byte[] planes = {};

  /** For scaled planes, whose type is then bool, the bits of each one's value; or else null. */
  int[] scales;

  float[] policy = {};
  float[] policyMask;
  float[] outcome;
  float[] outcomeMask;
  List<ExtraColumn> extras;

  PackedRecords(Layout layout) {
    this.layout = layout;
    batchRows = layout.batchRows();
    moves = layout.policy().size();
  }

  int rows() {
    return rows;
  }

  /** The bit of {@link #planes} at which a row starts. */
  int planesAt(int row) {
    return firstBit + row * planeBits;
  }

  /** Reads a value from each cache line of a row, so that they all come from memory at once. */
  void prefetch(int row) {
    int sum = 0;
    for (int at = planesAt(row) / 8, end = planesAt(row + 1) / 8; at < end; at += 64) {
      sum += planes[at];
    }
    for (int at = row * moves, end = at + moves; at < end; at += 16) {
      sum += Float.floatToRawIntBits(policy[at]);
    }
    prefetched = sum;
  }

  ExtraColumn extra(Column column) {
    for (ExtraColumn extra : extras) {
      if (extra.column().name().equals(column.name())) {
        return extra;
      }
    }
    throw new IllegalStateException(column + " was not filled");
  }

  /** Copies up to {@link Layout#batchRows} of the rows, with the extra columns asked for. */
  void fill(Store.Rows from, List<Column> wanted, boolean verify) throws IOException {
    UInt4Vector stored = verify ? Checksums.storedIn(from.file()) : null;
    rows = Math.min(from.count(), batchRows);
    copy(from.file(), from.first(), stored == null ? wanted : layout.extras());
    OptionalInt changed = stored == null ? OptionalInt.empty() : firstChanged(stored, from.first());
    if (changed.isPresent()) {
      throw Checksums.mismatch(from.file().path(), "record", from.number() + changed.getAsInt());
    }
    extras = extras.stream().filter(extra -> wanted.contains(extra.column())).toList();
  }

  private void copy(ArrowFile file, int first, List<Column> extras) throws IOException {
    VectorSchemaRoot batch = file.batch();
    scales = ScaledPlanes.areIn(file) ? scalesIn(file, first) : null;
    FieldVector stored = batch.getVector(scales == null ? "planes" : ScaledPlanes.BITS);
    planeType = ArrowColumns.dtype(ArrowColumns.item(stored.getField()));
    planeBits = layout.planes().size() * planeType.bits();
    long start = (long) first * planeBits;
    firstBit = (int) (start % 8);
    int planeBytes = (planesAt(rows) + 7) / 8;
    if (policy.length != rows * moves || planes.length < planeBytes + Bits.SLACK) {
      planes = new byte[planeBytes + 1 + Bits.SLACK];
      policy = new float[rows * moves];
    }
    ArrowColumns.data(stored).getBytes(start / 8, planes, 0, planeBytes);
    ArrowColumns.floats(batch.getVector("policy"), (long) first * moves, policy);

    FieldVector outcomes = batch.getVector("outcome");
    outcome = new float[rows];
    outcomeMask = new float[rows];
    ArrowColumns.floats(outcomes, first, outcome);
    for (int row = 0; row < rows; row++) {
      if (outcomes.isNull(first + row)) {
        outcome[row] = 0;
      } else {
        outcomeMask[row] = 1;
      }
    }
    this.extras =
        extras.stream()
            .map(column -> ArrowColumns.extra(batch.getVector(column.name()), column, first, rows))
            .toList();
  }

  private int[] scalesIn(ArrowFile file, int first) throws IOException {
    if (file.hasNulls(ScaledPlanes.BITS) || file.hasNulls(ScaledPlanes.VALUES)) {
      throw new IOException(file.path() + ": a tensor column has nulls");
    }
    int each = layout.planes().shape().get(0);
    int[] values = scales == null || scales.length != rows * each ? new int[rows * each] : scales;
    FieldVector stored = file.batch().getVector(ScaledPlanes.VALUES);
    ArrowColumns.words(stored, (long) first * each, values.length).asIntBuffer().get(values);
    return values;
  }

  /** The filled rows without their planes. The arrays are shared. */
  RecordBatch withoutPlanes() {
    return new RecordBatch(null, policy, outcome, outcomeMask, extras, layout.encoding());
  }

  /** Replaces the stored values with those for a loss. The weights must be filled. */
  void toTrainingValues() {
    extras = TrainingValues.applyTo(withoutPlanes());
    policyMask = TrainingValues.policyMask(extras, rows);
  }

  /**
   * The first row whose checksum is not the stored one. Every extra column must be filled.
   *
   * @param first where row 0 is in {@code stored}
   */
  private OptionalInt firstChanged(UInt4Vector stored, int first) {
    var rest = new RecordView(null, FloatBuffer.wrap(policy), outcome, outcomeMask, extras);
    var encoder = new CellEncoder(layout.columns());
    var checksums = new Checksums();
    IntFunction<ByteBuffer> planeCells = scales == null ? storedCells() : joinedCells();
    for (int row = 0; row < rows; row++) {
      checksums.add(planeCells.apply(row));
      for (int column = 1; column < layout.columns().size(); column++) {
        checksums.add(encoder.encode(rest, row, column, row));
      }
      if (!checksums.matches(stored, first + row)) {
        return OptionalInt.of(row);
      }
    }
    return OptionalInt.empty();
  }

  private IntFunction<ByteBuffer> storedCells() {
    int cellBytes = (planeBits + 7) / 8;
    var cell = new byte[cellBytes + Bits.SLACK];
    return row -> {
      Bits.copy(planes, planesAt(row), cell, 0, planeBits);
      return ByteBuffer.wrap(cell, 0, cellBytes);
    };
  }

  private IntFunction<ByteBuffer> joinedCells() {
    var cell = ByteBuffer.allocate(layout.planes().byteSize());
    var unpacker = new Unpacker(Turning.none(layout));
    return row -> {
      unpacker.planes(this, row, 0, new FloatSink(cell.clear()));
      return cell;
    };
  }
}
