package tensorinterop;

import java.io.IOException;
import java.nio.FloatBuffer;
import java.util.List;
import java.util.stream.IntStream;

/** One pass over a rank's share of the records, a batch at a time. */
final class Epoch {
  /** What a batch has besides its planes and policy. */
  record Details(
      float[] policyMask,
      float[] outcome,
      float[] outcomeMask,
      List<ExtraColumn> extras,
      long[] index,
      List<Symmetry> symmetry) {}

  private final Order order;
  private final Window window;
  private final Unpacker unpacker;
  private Order.WindowRecords upcoming;
  private long upcomingStart;

  Epoch(Order order, Window window, Unpacker unpacker) {
    this.order = order;
    this.window = window;
    this.unpacker = unpacker;
  }

  long records() {
    return order.share();
  }

  /**
   * Reads {@code rows} records from a position in the share. The large parts go where the caller
   * says.
   */
  Details read(long position, int rows, FloatSink planes, FloatBuffer policy) throws IOException {
    List<Column> columns = window.extras();
    var policyMask = new float[rows];
    var outcome = new float[rows];
    var outcomeMask = new float[rows];
    var extras = new byte[columns.size()][rows][];
    var index = new long[rows];
    var symmetries = new Symmetry[rows];
    for (int row = 0; row < rows; row++) {
      index[row] = recordAt(position + row);
      Symmetry symmetry = symmetries[row] = order.symmetry(index[row]);
      Window.Location at = window.find(index[row]);
      at.records().prefetch(at.row());
      unpacker.planes(at.records(), at.row(), symmetry, planes);
      unpacker.policy(at.records(), at.row(), symmetry, policy);
      policyMask[row] = at.records().policyMask[at.row()];
      outcome[row] = at.records().outcome[at.row()];
      outcomeMask[row] = at.records().outcomeMask[at.row()];
      for (int i = 0; i < extras.length; i++) {
        extras[i][row] = unpacker.extra(at.records(), columns.get(i), at.row(), symmetry);
      }
    }
    return new Details(
        policyMask,
        outcome,
        outcomeMask,
        IntStream.range(0, extras.length)
            .mapToObj(i -> new ExtraColumn(columns.get(i), extras[i]))
            .toList(),
        index,
        List.of(symmetries));
  }

  /** The number of the record, which the window then holds. */
  private long recordAt(long position) throws IOException {
    long at = position - upcomingStart;
    if (upcoming == null || at < 0 || at >= upcoming.records().length) {
      upcoming = order.from(position);
      upcomingStart = position;
      at = 0;
    }
    window.load(upcoming.blocks());
    return upcoming.records()[(int) at];
  }
}
