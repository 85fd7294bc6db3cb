package tensorinterop;

import java.io.IOException;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;
import java.util.stream.Stream;

/** The settings of a {@link Loader}. Their meanings and defaults are those of Python's. */
public final class LoaderBuilder {
  private final List<Path> paths;
  private int batchSize = 256;
  private long seed;
  private boolean shuffle = true;
  private long window = 65_536;
  private double sample = 1;
  private List<Symmetry> symmetries;
  private int rank;
  private int worldSize = 1;
  private boolean dropLast;
  private List<String> columns = List.of();

  LoaderBuilder(List<Path> paths) {
    require(!paths.isEmpty(), "expected at least one file or folder");
    this.paths = paths;
  }

  /** 256 by default. */
  public LoaderBuilder batchSize(int records) {
    require(records >= 1, "batchSize must be at least 1, not %d", records);
    batchSize = records;
    return this;
  }

  /** 0 by default. */
  public LoaderBuilder seed(long seed) {
    this.seed = seed;
    return this;
  }

  /** Shuffles blocks of 4,096 records, then the records within a window. On by default. */
  public LoaderBuilder shuffle(boolean shuffle) {
    this.shuffle = shuffle;
    return this;
  }

  /**
   * How many records are shuffled together and held in memory; 65,536 by default. If that is the
   * whole dataset, it is read only once.
   */
  public LoaderBuilder window(long records) {
    require(records >= 1, "window must be at least 1, not %d", records);
    window = records;
    return this;
  }

  /** Keeps each record with this probability, afresh in each epoch. */
  public LoaderBuilder sample(double share) {
    require(share > 0 && share <= 1, "sample must be above 0 and at most 1, not %s", share);
    sample = share;
    return this;
  }

  /** All eight or none. By default it is all if the encoding says that they hold. */
  public LoaderBuilder symmetries(boolean all) {
    return all ? symmetries(Symmetry.values()) : symmetries(Symmetry.IDENTITY);
  }

  /** The ones to draw from. */
  public LoaderBuilder symmetries(Symmetry... allowed) {
    symmetries =
        allowed.length == 0
            ? List.of(Symmetry.IDENTITY)
            : Stream.of(allowed).distinct().sorted().toList();
    return this;
  }

  /** Ranks get disjoint, equally long shares, and each reads only its own windows. */
  public LoaderBuilder rank(int rank, int worldSize) {
    require(
        rank >= 0 && rank < worldSize,
        "expected a rank from 0 to worldSize - 1, found %d of %d",
        rank,
        worldSize);
    this.rank = rank;
    this.worldSize = worldSize;
    return this;
  }

  /** Drops each epoch's short last batch. */
  public LoaderBuilder dropLast(boolean drop) {
    dropLast = drop;
    return this;
  }

  /** The extra columns to put in {@link Batch#extras}. Lc0's {@code legal} comes unasked. */
  public LoaderBuilder columns(String... names) {
    columns = List.of(names);
    return this;
  }

  /**
   * @throws IOException if the files are not one dataset of canonical records
   * @throws IllegalArgumentException if a setting does not suit them
   */
  public Loader open() throws IOException {
    var shards = new ArrayList<Path>();
    for (Path path : paths) {
      shards.addAll(RecordFiles.shards(path));
    }
    var files = new RecordFiles(shards, null);
    Layout layout = files.layout();
    long values =
        Math.min(batchSize, files.count())
            * Math.max(layout.planes().size(), layout.policy().size());
    require(
        values <= Integer.MAX_VALUE / Float.BYTES,
        "a batch of %d records would pass 2 GiB; choose a smaller batchSize",
        batchSize);
    var settings =
        new Order.Settings(
            files.count(), seed, shuffle, sample, window, allowedIn(layout), rank, worldSize);
    return new Loader(files, settings, batchSize, dropLast, extrasIn(layout));
  }

  private List<Column> extrasIn(Layout layout) {
    Optional<Column> legal = TrainingValues.legalColumn(layout);
    var extras = new ArrayList<Column>();
    for (String name : columns) {
      extras.add(legal.filter(it -> it.name().equals(name)).orElseGet(() -> layout.extra(name)));
    }
    legal.filter(column -> !extras.contains(column)).ifPresent(extras::add);
    return extras;
  }

  private List<Symmetry> allowedIn(Layout layout) {
    Encoding encoding = layout.encoding();
    require(
        symmetries != null || encoding.hasValidSymmetries(),
        "the %s encoding's symmetries are \"%s\"; expected dihedral or none. Choose with"
            + " symmetries(true) or symmetries(false)",
        encoding,
        encoding.symmetries());
    List<Symmetry> byDefault =
        encoding.isDihedral() ? List.of(Symmetry.values()) : List.of(Symmetry.IDENTITY);
    List<Symmetry> allowed = symmetries == null ? byDefault : symmetries;
    if (!allowed.equals(List.of(Symmetry.IDENTITY))) {
      require(
          !"none".equals(encoding.symmetries()),
          "symmetries do not hold in the %s encoding; call symmetries(false)",
          encoding);
      require(
          layout.isSquare(),
          "symmetries need planes [C,N,N] and a policy [N*N+1], found %s and %s; call"
              + " symmetries(false)",
          layout.planes(),
          layout.policy());
    }
    return allowed;
  }

  private static void require(boolean condition, String message, Object... values) {
    if (!condition) {
      throw new IllegalArgumentException(message.formatted(values));
    }
  }
}
