package tensorinterop;

import java.io.IOException;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.BitSet;
import java.util.List;
import java.util.stream.LongStream;

/** The training values of the blocks being shuffled, in memory that the next window uses again. */
final class Window {
  private final RecordFiles files;
  private final List<Column> extras;
  private final List<Column> columnsToRead;
  private final BitSet verified = new BitSet();
  private final List<PackedRecords> pieces = new ArrayList<>();
  private long[] starts;
  private long[] blocks;

  Window(RecordFiles files, List<Column> extras) {
    this.files = files;
    this.extras = extras;
    columnsToRead =
        files.layout().extras().stream()
            .filter(column -> extras.contains(column) || TrainingValues.isWeight(column))
            .toList();
  }

  List<Column> extras() {
    return extras;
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
      long stop = Math.min((block + 1) * Order.BLOCK, files.count());
      for (long at = block * Order.BLOCK; at < stop; at += pieces.get(used++).rows()) {
        if (used == pieces.size()) {
          pieces.add(new PackedRecords(files.layout()));
        }
        files.read(at, stop, columnsToRead, !verified.get((int) block), pieces.get(used));
        pieces.get(used).toTrainingValues();
        firsts.add(at);
      }
      verified.set((int) block);
    }
    starts = firsts.build().toArray();
    blocks = wanted;
  }

  /** Where a record of the dataset is held. */
  record Location(PackedRecords records, int row) {}

  Location find(long record) {
    int found = Arrays.binarySearch(starts, record);
    int piece = found < 0 ? -found - 2 : found;
    return new Location(pieces.get(piece), (int) (record - starts[piece]));
  }
}
