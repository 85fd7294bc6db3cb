package tensorinterop;

import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.TreeMap;
import java.util.function.LongToIntFunction;
import java.util.stream.IntStream;
import java.util.stream.LongStream;

/** Which records a rank gets in one epoch, and in what order: {@code schemas/order.md}. */
final class Order {
  static final int BLOCK = 4096;

  /**
   * All that the batches depend on but the data and the epoch.
   *
   * @param symmetries their numbers, ascending
   * @param bucket 0 for anything but sequences
   */
  record Settings(
      long seed,
      boolean shuffle,
      double sample,
      long window,
      List<Integer> symmetries,
      int rank,
      int worldSize,
      int batchSize,
      boolean dropLast,
      int bucket) {
    Settings withWindow(long rows) {
      return new Settings(
          seed, shuffle, sample, rows, symmetries, rank, worldSize, batchSize, dropLast, bucket);
    }
  }

  /** What the window of these ascending blocks gives the share, from its position {@code start}. */
  record WindowRecords(long[] blocks, long start, long[] records) {}

  private enum Purpose {
    BLOCKS,
    SAMPLE,
    SHUFFLE,
    SYMMETRY,
    SPLIT,
    BUCKET
  }

  private final long count;
  private final Settings settings;
  private final long key;
  private final List<long[]> windows = new ArrayList<>();

  /** Where each window starts among all the records that are kept, and where the last ends. */
  private final long[] starts;

  Order(Settings settings, long count, long epoch) {
    this.count = count;
    this.settings = settings;
    key = splitMix(settings.seed, epoch);
    long[] blocks = shuffled(LongStream.range(0, blocksOf(count)).toArray(), Purpose.BLOCKS);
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

  /** How many of them are handed out. */
  long end() {
    return share() - (settings.dropLast ? share() % settings.batchSize : 0);
  }

  /** The part of the rank's share that has this position, before any bucketing. */
  WindowRecords around(long position) {
    long first = settings.rank * share() + position;
    int window = Arrays.binarySearch(starts, first);
    window = window < 0 ? -window - 2 : window;
    while (starts[window + 1] == first) {
      window++; // Sampling has left this one empty.
    }
    long[] blocks = windows.get(window);
    long[] records = shuffled(Arrays.stream(blocks).flatMap(this::kept).toArray(), Purpose.SHUFFLE);
    long offset = settings.rank * share();
    long start = Math.max(offset, starts[window]);
    long stop = Math.min(offset + share(), starts[window + 1]);
    return new WindowRecords(
        blocks,
        start - offset,
        Arrays.copyOfRange(records, (int) (start - starts[window]), (int) (stop - starts[window])));
  }

  /** Moves sequences within the part, so that those of like length share a batch. */
  void bucket(WindowRecords part, LongToIntFunction length) {
    if (!settings.shuffle || settings.bucket == 0) {
      return;
    }
    long size = settings.batchSize;
    long stop = part.start + part.records.length;
    long end = (stop == share() && !settings.dropLast ? stop : stop / size * size) - part.start;
    long pool = size * settings.bucket;
    for (long at = Math.floorMod(-part.start, size); at < end; at += pool) {
      bucketPool(part.records, (int) at, (int) Math.min(at + pool, end), length);
    }
  }

  private void bucketPool(long[] records, int from, int to, LongToIntFunction length) {
    long[] sorted =
        IntStream.range(from, to)
            .mapToLong(at -> (long) length.applyAsInt(records[at]) << Integer.SIZE | at)
            .sorted()
            .map(lengthAndPlace -> records[(int) lengthAndPlace])
            .toArray();
    System.arraycopy(sorted, 0, records, from, sorted.length);
    int size = settings.batchSize;
    var full = new TreeMap<Long, Integer>(Long::compareUnsigned);
    for (int at = 0; at <= sorted.length - size; at += size) {
      full.put(draw(Purpose.BUCKET, sorted[at]), at);
    }
    int place = from;
    for (int at : full.values()) {
      System.arraycopy(sorted, at, records, place, size);
      place += size;
    }
  }

  int symmetry(long record) {
    List<Integer> allowed = settings.symmetries;
    return allowed.get((int) ((draw(Purpose.SYMMETRY, record) >>> 32) * allowed.size() >>> 32));
  }

  private LongStream kept(long block) {
    var all = LongStream.range(block * BLOCK, Math.min((block + 1) * BLOCK, count));
    return settings.sample == 1
        ? all
        : all.filter(record -> (draw(Purpose.SAMPLE, record) >>> 11) * 0x1p-53 < settings.sample);
  }

  private long[] shuffled(long[] items, Purpose purpose) {
    if (!settings.shuffle) {
      return items;
    }
    // Draws are evenly spread, so their highest bits put each item within a few places of its own.
    long purposeKey = splitMix(key, purpose.ordinal());
    int bits = Math.max(1, Integer.SIZE - 1 - Integer.numberOfLeadingZeros(items.length));
    var next = new int[(1 << bits) + 1];
    for (long item : items) {
      next[(int) (splitMix(purposeKey, item) >>> -bits) + 1]++;
    }
    for (int at = 1; at < next.length; at++) {
      next[at] += next[at - 1];
    }
    var shuffled = new long[items.length];
    for (long item : items) {
      shuffled[next[(int) (splitMix(purposeKey, item) >>> -bits)]++] = item;
    }
    for (int at = 1; at < shuffled.length; at++) {
      long item = shuffled[at];
      long drawn = splitMix(purposeKey, item);
      int place = at;
      for (; place > 0 && isAfter(splitMix(purposeKey, shuffled[place - 1]), drawn); place--) {
        shuffled[place] = shuffled[place - 1];
      }
      shuffled[place] = item;
    }
    return shuffled;
  }

  private static boolean isAfter(long draw, long other) {
    return Long.compareUnsigned(draw, other) > 0;
  }

  private long draw(Purpose purpose, long index) {
    return splitMix(splitMix(key, purpose.ordinal()), index);
  }

  static long splitMix(long key, long index) {
    long z = key + (index + 1) * 0x9E3779B97F4A7C15L;
    z = (z ^ z >>> 30) * 0xBF58476D1CE4E5B9L;
    z = (z ^ z >>> 27) * 0x94D049BB133111EBL;
    return z ^ z >>> 31;
  }

  private static long blocksOf(long records) {
    return -Math.floorDiv(-records, BLOCK);
  }
}
