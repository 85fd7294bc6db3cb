package tensorinterop;

import java.io.IOException;
import java.nio.FloatBuffer;
import java.util.List;
import java.util.stream.IntStream;

/** One pass over a rank's share of the records, a batch at a time. */
final class Epoch {
  /** What a batch has besides its planes and policy. */
  record Rest(
      float[] outcome,
      float[] outcomeMask,
      List<ExtraColumn> extras,
      long[] index,
      List<Symmetry> symmetry) {}

  private final Order order;
  private final Window window;
  private final Unpacker unpacker;
  private Order.Stretch stretch;
  private long stretchStart;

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
  Rest read(long position, int rows, FloatSink planes, FloatBuffer policy) throws IOException {
    List<Column> columns = window.extras();
    var outcome = new float[rows];
    var mask = new float[rows];
    var extras = new byte[columns.size()][rows][];
    var index = new long[rows];
    var symmetries = new Symmetry[rows];
    for (int row = 0; row < rows; row++) {
      index[row] = recordAt(position + row);
      Symmetry symmetry = symmetries[row] = order.symmetry(index[row]);
      Window.Place place = window.find(index[row]);
      place.piece().fetch(place.row());
      unpacker.planes(place.piece(), place.row(), symmetry, planes);
      unpacker.policy(place.piece(), place.row(), symmetry, policy);
      outcome[row] = place.piece().outcome[place.row()];
      mask[row] = place.piece().outcomeMask[place.row()];
      for (int i = 0; i < extras.length; i++) {
        extras[i][row] = unpacker.extra(place.piece(), columns.get(i), place.row(), symmetry);
      }
    }
    return new Rest(
        outcome,
        mask,
        IntStream.range(0, extras.length)
            .mapToObj(i -> new ExtraColumn(columns.get(i), extras[i]))
            .toList(),
        index,
        List.of(symmetries));
  }

  /** The number of the record, which the window then holds. */
  private long recordAt(long position) throws IOException {
    long at = position - stretchStart;
    if (stretch == null || at < 0 || at >= stretch.records().length) {
      stretch = order.from(position);
      stretchStart = position;
      at = 0;
    }
    window.hold(stretch.blocks());
    return stretch.records()[(int) at];
  }
}
