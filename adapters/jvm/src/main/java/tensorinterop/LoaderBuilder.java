package tensorinterop;

import java.io.IOException;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.function.Function;
import java.util.stream.IntStream;
import java.util.stream.Stream;

/** The settings of a {@link Loader}. Their meanings and defaults are those of Python's. */
public final class LoaderBuilder {
  private final List<Path> paths;
  private int batchSize = 256;
  private long seed;
  private boolean shuffle = true;
  private long window;
  private double sample = 1;
  private Function<Encoding, List<Integer>> symmetries;
  private int rank;
  private int worldSize = 1;
  private boolean dropLast;
  private int bucket = 64;
  private long newest;
  private boolean follow;
  private List<String> inputs;
  private List<String> targets;
  private List<String> columns = List.of();
  private Map<String, String> columnRoles = Map.of();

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
   * How many rows are shuffled together and held in memory. By default it is 256 MiB of them, or
   * 65,536 sequences. If that is the whole dataset, it is read only once.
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

  /** All or none. By default it is all that the encoding states. */
  public LoaderBuilder symmetries(boolean all) {
    symmetries = encoding -> all ? all(encoding) : List.of(0);
    return this;
  }

  private static List<Integer> all(Encoding encoding) {
    require(
        !encoding.group().equals("none"),
        "symmetries do not hold in the %s encoding; call symmetries(false)",
        encoding);
    return encoding.holding();
  }

  /** The ones to draw from. */
  public LoaderBuilder symmetries(Symmetry... allowed) {
    List<Integer> numbers = ascending(Stream.of(allowed).mapToInt(Symmetry::ordinal));
    symmetries =
        encoding -> {
          require(
              numbers.equals(List.of(0)) || !encoding.group().equals("tables"),
              "the %s encoding has tables, which have no names; call symmetryNumbers",
              encoding);
          return numbers;
        };
    return this;
  }

  /** The same by number. 0 is the identity, and an encoding's tables count from 1. */
  public LoaderBuilder symmetryNumbers(int... allowed) {
    List<Integer> numbers = ascending(IntStream.of(allowed));
    symmetries = encoding -> numbers;
    return this;
  }

  private static List<Integer> ascending(IntStream numbers) {
    List<Integer> sorted = numbers.distinct().sorted().boxed().toList();
    return sorted.isEmpty() ? List.of(0) : sorted;
  }

  /** Shuffled sequences are sorted by length in pools of so many batches: 64, or 0 for none. */
  public LoaderBuilder bucket(int batches) {
    require(batches >= 0, "bucket must be at least 0, not %d", batches);
    bucket = batches;
    return this;
  }

  /** Takes only the last records that were written to a replay buffer, as it is when opened. */
  public LoaderBuilder newest(long records) {
    require(records >= 1, "expected at least 1 record, not %d", records);
    newest = records;
    follow = false;
    return this;
  }

  /** Likewise, but looks at the buffer again whenever an epoch starts. */
  public LoaderBuilder follow(long records) {
    newest(records);
    follow = true;
    return this;
  }

  /** Only these inputs, in this order, for {@link Loader#examples} and {@link ExampleIterator}. */
  public LoaderBuilder inputs(String... names) {
    require(names.length > 0, "expected at least one input");
    inputs = List.of(names);
    return this;
  }

  /** Likewise the targets. */
  public LoaderBuilder targets(String... names) {
    targets = List.of(names);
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
    columnRoles = Map.of();
    return this;
  }

  /** The same in the order of their names, each with a role as in {@link Encoding#columns}. */
  public LoaderBuilder columns(Map<String, String> roles) {
    columns = roles.keySet().stream().sorted().toList();
    columnRoles = Map.copyOf(roles);
    return this;
  }

  /**
   * Opens the dataset.
   *
   * @throws IOException if the files are not one canonical dataset
   * @throws IllegalArgumentException if a setting does not suit them
   */
  public Loader open() throws IOException {
    require(newest == 0 || paths.size() == 1, "expected one replay buffer, found %s", paths);
    Store store = newest == 0 ? Store.open(paths) : new Store();
    try {
      if (newest > 0) {
        ReplayBuffer.newest(paths.get(0), newest, store);
      }
      return open(store);
    } catch (IOException | RuntimeException e) {
      store.close();
      throw e;
    }
  }

  private Loader open(Store opened) {
    TableLayout layout = opened.layout();
    Roles roles = layout.roles().select(inputs, targets);
    int largest = roles.columns().stream().mapToInt(n -> layout.column(n).size()).max().orElse(0);
    require(
        Math.min(batchSize, follow ? newest : opened.count()) * largest
            <= Integer.MAX_VALUE / Float.BYTES,
        "a batch of %d %s would pass 2 GiB; choose a smaller batchSize",
        batchSize,
        layout.kind());
    List<Integer> allowed = allowedIn(layout);
    Function<Store, Feed> feeds = feeds(layout, roles, allowed);
    var settings =
        new Order.Settings(
            seed,
            shuffle,
            sample,
            window == 0 ? layout.defaultWindow() : window,
            allowed,
            rank,
            worldSize,
            batchSize,
            dropLast,
            layout instanceof SequenceLayout ? bucket : 0);
    return new Loader(
        new Supply(opened, feeds.apply(opened), null),
        follow ? new Supply.Follower(paths.get(0), newest, worldSize, feeds) : null,
        roles,
        settings,
        window == 0);
  }

  private Function<Store, Feed> feeds(TableLayout layout, Roles roles, List<Integer> allowed) {
    if (layout instanceof Layout records) {
      List<Column> extras = extrasIn(records);
      var turning = new Turning(records, allowed, extras, columnRoles);
      return store -> new RecordFeed(store, records, roles, turning, extras);
    }
    if (layout instanceof ExampleLayout examples) {
      List<Column> extras = columns.stream().map(examples::column).toList();
      return store -> new ExampleFeed(store, examples, roles, extras);
    }
    require(columns.isEmpty(), "the extra columns of sequences are not read; leave out columns");
    return store -> new SequenceFeed(store, (SequenceLayout) layout, roles);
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

  private List<Integer> allowedIn(TableLayout layout) {
    if (!(layout instanceof Layout records)) {
      require(
          symmetries == null || symmetries.apply(Encoding.RAW).equals(List.of(0)),
          "%s have no symmetries; leave that setting out",
          layout.kind());
      return List.of(0);
    }
    Encoding encoding = records.encoding();
    if (symmetries != null) {
      return symmetries.apply(encoding);
    }
    require(
        encoding.hasValidSymmetries(),
        "the %s encoding's symmetries are \"%s\", which this release does not know. Choose with"
            + " symmetries(true) or symmetries(false)",
        encoding,
        encoding.symmetries());
    return encoding.symmetries() == null ? List.of(0) : encoding.holding();
  }

  private static void require(boolean condition, String message, Object... values) {
    if (!condition) {
      throw new IllegalArgumentException(message.formatted(values));
    }
  }
}
