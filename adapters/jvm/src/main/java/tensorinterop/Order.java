package tensorinterop;

import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.stream.LongStream;

/** Which records a rank gets in one epoch, and in what order: {@code schemas/order.md}. */
final class Order {
  static final int BLOCK = 4096;

  /** All that the order depends on but the epoch. {@code symmetries} are ascending. */
  record Settings(
      long records,
      long seed,
      boolean shuffle,
      double sample,
      long window,
      List<Symmetry> symmetries,
      int rank,
      int worldSize) {}

  /** Consecutive records of the epoch, all from the window of these ascending blocks. */
  record WindowRecords(long[] blocks, long[] records) {}

  private enum Purpose {
    BLOCKS,
    SAMPLE,
    SHUFFLE,
    SYMMETRY
  }

  private final Settings settings;
  private final long key;
  private final List<long[]> windows = new ArrayList<>();

  /** Where each window starts among all the records that are kept, and where the last ends. */
  private final long[] starts;

  Order(Settings settings, long epoch) {
    this.settings = settings;
    key = splitMix(settings.seed, epoch);
    long[] blocks =
        shuffled(LongStream.range(0, blocksOf(settings.records)).toArray(), Purpose.BLOCKS);
    // Without a shuffle the size of a window does not show, so it may as well be small.
    int each = settings.shuffle ? (int) Math.min(blocksOf(settings.window), blocks.length) : 1;
    for (int at = 0; at < blocks.length; at += each) {
      windows.add(Arrays.stream(blocks, at, Math.min(at + each, blocks.length)).sorted().toArray());
    }
    starts = new long[windows.size() + 1];
    for (int i = 0; i < windows.size(); i++) {
      starts[i + 1] =
          starts[i] + Arrays.stream(windows.get(i)).map(block -> kept(block).count()).sum();
    }
  }

  /** How many records each rank gets. */
  long share() {
    return starts[windows.size()] / settings.worldSize;
  }

  /** The rank's share from {@code position} on, as far as that record's window goes. */
  WindowRecords from(long position) {
    long first = settings.rank * share() + position;
    int window = Arrays.binarySearch(starts, first);
    window = window < 0 ? -window - 2 : window;
    while (starts[window + 1] == first) {
      window++; // Sampling has left this one empty.
    }
    long[] blocks = windows.get(window);
    long[] records = shuffled(Arrays.stream(blocks).flatMap(this::kept).toArray(), Purpose.SHUFFLE);
    long stop = Math.min((settings.rank + 1) * share(), starts[window + 1]);
    return new WindowRecords(
        blocks,
        Arrays.copyOfRange(records, (int) (first - starts[window]), (int) (stop - starts[window])));
  }

  Symmetry symmetry(long record) {
    List<Symmetry> allowed = settings.symmetries;
    return allowed.get((int) ((draw(Purpose.SYMMETRY, record) >>> 32) * allowed.size() >>> 32));
  }

  private LongStream kept(long block) {
    var all = LongStream.range(block * BLOCK, Math.min((block + 1) * BLOCK, settings.records));
    return settings.sample == 1
        ? all
        : all.filter(record -> (draw(Purpose.SAMPLE, record) >>> 11) * 0x1p-53 < settings.sample);
  }

  private long[] shuffled(long[] items, Purpose purpose) {
    if (!settings.shuffle) {
      return items;
    }
    // Adding 2^63 makes the signed order the unsigned one. Draws never tie, so each finds its
    // place.
    long[] draws = Arrays.stream(items).map(item -> draw(purpose, item) + Long.MIN_VALUE).toArray();
    long[] sorted = draws.clone();
    Arrays.sort(sorted);
    var shuffled = new long[items.length];
    for (int i = 0; i < items.length; i++) {
      shuffled[Arrays.binarySearch(sorted, draws[i])] = items[i];
    }
    return shuffled;
  }

  private long draw(Purpose purpose, long index) {
    return splitMix(splitMix(key, purpose.ordinal()), index);
  }

  private static long splitMix(long key, long index) {
    long z = key + (index + 1) * 0x9E3779B97F4A7C15L;
    z = (z ^ z >>> 30) * 0xBF58476D1CE4E5B9L;
    z = (z ^ z >>> 27) * 0x94D049BB133111EBL;
    return z ^ z >>> 31;
  }

  private static long blocksOf(long records) {
    return -Math.floorDiv(-records, BLOCK);
  }
}
