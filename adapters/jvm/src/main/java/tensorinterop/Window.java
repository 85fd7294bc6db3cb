package tensorinterop;

import java.io.IOException;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.BitSet;
import java.util.List;
import java.util.stream.LongStream;

/** The rows of the blocks being shuffled, in pieces whose memory the next window may use again. */
final class Window<P> {
  /** How a kind of data is held. */
  interface Packer<P> {
    /** Copies at least the first of the rows. {@code old} is a piece to use again, or null. */
    P pack(Store.Rows rows, boolean verify, P old) throws IOException;

    int rows(P piece);
  }

  /** Where a row of the dataset is held. */
  record Location<P>(P piece, int row) {}

  private final Store store;
  private final Packer<P> packer;
  private final BitSet verified = new BitSet();
  private final List<P> pieces = new ArrayList<>();
  private long[] starts;
  private long[] blocks;

  Window(Store store, Packer<P> packer) {
    this.store = store;
    this.packer = packer;
  }

  /** Reads these ascending blocks, unless it holds them already. */
  void load(long[] wanted) throws IOException {
    if (Arrays.equals(blocks, wanted)) {
      return;
    }
    blocks = null;
    var firsts = LongStream.builder();
    int used = 0;
    for (long block : wanted) {
      long stop = Math.min((block + 1) * Order.BLOCK, store.count());
      for (long at = block * Order.BLOCK; at < stop; at += packer.rows(pieces.get(used++))) {
        if (used == pieces.size()) {
          pieces.add(null);
        }
        boolean verify = !verified.get((int) block);
        pieces.set(used, packer.pack(store.read(at, stop), verify, pieces.get(used)));
        firsts.add(at);
      }
      verified.set((int) block);
    }
    starts = firsts.build().toArray();
    blocks = wanted;
  }

  Location<P> find(long record) {
    int found = Arrays.binarySearch(starts, record);
    int piece = found < 0 ? -found - 2 : found;
    return new Location<>(pieces.get(piece), (int) (record - starts[piece]));
  }
}
