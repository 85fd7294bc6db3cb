package tensorinterop;

import java.io.ByteArrayOutputStream;
import java.io.Closeable;
import java.io.IOException;
import java.nio.channels.Channels;
import java.nio.file.Files;
import java.nio.file.Path;
import java.security.SecureRandom;
import java.time.Instant;
import java.time.temporal.ChronoUnit;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.HashMap;
import java.util.HexFormat;
import java.util.List;
import java.util.Optional;
import java.util.Set;
import java.util.function.LongFunction;
import java.util.stream.Stream;
import org.apache.arrow.memory.BufferAllocator;
import org.apache.arrow.vector.ipc.WriteChannel;
import org.apache.arrow.vector.ipc.message.ArrowRecordBatch;
import org.apache.arrow.vector.ipc.message.MessageSerializer;

/**
 * Appends records to a replay buffer: a folder that any number of writers share, in any language,
 * while trainers read it. It does not need ND4J.
 *
 * <pre>{@code
 * try (BufferWriter writer = BufferWriter.open(folder, columns, encoding)) {
 *   writer.write(planes, policy, outcome); // All the records of a game.
 * }
 * }</pre>
 *
 * <p>A write that has returned survives any end of the process, and one that is refused costs
 * nothing else. Threads may share a writer.
 */
public final class BufferWriter implements Closeable {
  private static final Column GAME = Column.of("game", DType.INT64);

  /** A column's bits are counted in an int. */
  private static final long MAX_WRITE_BYTES = 255 << 20;

  private final long id = new SecureRandom().nextLong() >>> 1;
  private final Path folder;
  private final List<Column> given;
  private final Layout layout;
  private final RecordCells cells;
  private final BufferAllocator allocator = ArrowMemory.allocator();
  private final CellBatches batches;
  private BufferLog log;
  private long logs;
  private long writes;
  private long records;
  private long time;
  private boolean open = true;

  private BufferWriter(Path folder, Layout own) throws IOException {
    this.folder = folder;
    given = own.extras();
    layout = join(own);
    cells = new RecordCells(layout);
    batches = new CellBatches(layout.stored(), false, allocator);
  }

  /**
   * Joins the buffer in a folder, or starts one.
   *
   * @param columns planes, policy and outcome, then any extra ones. Without one named {@code game},
   *     each write is a game, and gets a number that no other writer has.
   * @throws IOException also if the buffer has other columns or another encoding
   */
  public static BufferWriter open(Path folder, List<Column> columns, Encoding encoding)
      throws IOException {
    return new BufferWriter(folder, Layout.toWrite(columns, encoding, folder));
  }

  private Layout join(Layout own) throws IOException {
    Layout numbered = withGame(own);
    if (!Files.isDirectory(folder)) {
      Files.createDirectories(folder);
    }
    boolean hasShards = ReplayBuffer.names(folder).stream().anyMatch(it -> it.endsWith(".arrow"));
    if (!ReplayBuffer.isAt(folder)) {
      if (hasShards) {
        throw new IOException(
            folder + ": it holds Arrow files, but is no replay buffer; choose another folder");
      }
      try (var marker = new StagedFile(folder.resolve(ReplayBuffer.MARKER), true)) {
        new CellWriter(numbered.bufferSchema(), allocator, marker.channel()).end();
        marker.commitIfAbsent();
      }
    }
    Layout found = ReplayBuffer.layoutAt(folder).withPlanes(own.planes().dtype());
    Set<Column> columns = Set.copyOf(found.columns());
    boolean lacksGame = game(own).isEmpty() && columns.equals(Set.copyOf(own.columns()));
    if (!lacksGame && !columns.equals(Set.copyOf(numbered.columns()))) {
      throw new IOException(
          "%s: it holds %s, not %s; choose another folder".formatted(folder, found, numbered));
    }
    if (!found.encoding().equals(own.encoding())) {
      throw new IOException(
          "%s: its encoding is %.500s, not %.500s; choose another folder"
              .formatted(folder, found.encoding().toJson(), own.encoding().toJson()));
    }
    return found;
  }

  private static Optional<Column> game(Layout layout) {
    return layout.extras().stream().filter(it -> it.name().equals(GAME.name())).findAny();
  }

  private Layout withGame(Layout own) throws IOException {
    var columns = new ArrayList<>(own.columns());
    Column game = game(own).orElse(null);
    if (game == null) {
      columns.add(GAME);
    } else if (game.isScalar() && game.dtype().isInteger()) {
      columns.set(columns.indexOf(game), GAME);
    } else if (game.dtype().bits() > 0) {
      throw new IOException(folder + ": expected game to be an integer or text, found " + game);
    }
    return new Layout(List.copyOf(columns), own.encoding());
  }

  /**
   * Appends records, given as flat arrays, or none if one is refused.
   *
   * @param outcome one for each record; NaN if it is unknown
   * @throws InexactValueException if the planes' type cannot hold one of their values
   */
  public void write(float[] planes, float[] policy, float[] outcome, ExtraColumn... extras)
      throws IOException {
    var known = new float[outcome.length];
    Arrays.fill(known, 1);
    write(new RecordBatch(planes, policy, outcome, known, List.of(extras)));
  }

  /** The same for a batch. */
  public synchronized void write(RecordBatch batch) throws IOException {
    if (!open) {
      throw new IllegalStateException(folder + ": the writer has been closed");
    }
    List<byte[][]> rows = cells.of(asStored(batch), records);
    if (rows.isEmpty()) {
      return;
    }
    byte[] message = message(rows);
    time = Math.max(ChronoUnit.MICROS.between(Instant.EPOCH, Instant.now()), time + 1);
    writes++; // Even a write that fails may be there, so its game's number is used up.
    int planes = IndexEntry.PLANE_TYPES.indexOf(layout.planes().dtype());
    append(message, at -> new IndexEntry(time, id, at, message.length, 0, rows.size(), planes));
    records += rows.size();
  }

  /** With the buffer's order of columns, and its numbers of games. */
  private RecordBatch asStored(RecordBatch batch) {
    List<Column> found = batch.extras().stream().map(ExtraColumn::column).toList();
    if (!found.equals(given)) {
      throw new IllegalArgumentException(
          "expected the extra columns " + given + ", found " + found);
    }
    var named = new HashMap<String, ExtraColumn>();
    batch.extras().forEach(extra -> named.put(extra.column().name(), extra));
    if (layout.extras().contains(GAME)) {
      named.put(GAME.name(), games(named.get(GAME.name()), batch.size()));
    }
    List<ExtraColumn> extras = layout.extras().stream().map(it -> named.get(it.name())).toList();
    return new RecordBatch(
        batch.planes(), batch.policy(), batch.outcome(), batch.outcomeMask(), extras);
  }

  /** Small numbers count from this writer's own. {@code stated} is null if there are none. */
  private ExtraColumn games(ExtraColumn stated, int rows) {
    var values = new byte[stated == null ? rows : stated.size()][];
    for (int row = 0; row < values.length; row++) {
      if (stated == null || stated.bytes(row) != null) {
        long game =
            stated == null ? writes : stated.column().dtype().integerAt(stated.bytes(row), 0);
        values[row] = new byte[Long.BYTES];
        boolean isSmall = stated == null || game >>> Integer.SIZE == 0;
        DType.INT64.putInteger(values[row], 0, isSmall ? (id + game) & Long.MAX_VALUE : game);
      }
    }
    return new ExtraColumn(GAME, values);
  }

  private byte[] message(List<byte[][]> rows) throws IOException {
    long bytes = rows.stream().flatMap(Stream::of).mapToLong(cell -> cell.length).sum();
    if (bytes > MAX_WRITE_BYTES) {
      throw new IllegalArgumentException(
          "a write takes up to 255 MiB, and this has " + bytes + " bytes; split it");
    }
    var out = new ByteArrayOutputStream();
    try (ArrowRecordBatch batch = batches.of(rows)) {
      MessageSerializer.serialize(new WriteChannel(Channels.newChannel(out)), batch);
    }
    return out.toByteArray();
  }

  private void append(byte[] message, LongFunction<IndexEntry> entryAt) throws IOException {
    if (log != null && log.isFull()) {
      takeLog().finish();
    }
    for (boolean acknowledged = false; !acknowledged; ) {
      if (log == null) {
        var schema = new ByteArrayOutputStream();
        MessageSerializer.serialize(new WriteChannel(Channels.newChannel(schema)), layout.schema());
        String name = "log-" + HexFormat.of().toHexDigits(id) + "-" + logs++;
        log = new BufferLog(folder, name, schema.toByteArray());
      }
      try {
        acknowledged = log.append(message, entryAt);
      } finally {
        if (!acknowledged) {
          takeLog().leave();
        }
      }
    }
  }

  private BufferLog takeLog() {
    BufferLog taken = log;
    log = null;
    return taken;
  }

  /** The number of records written. */
  public synchronized long records() {
    return records;
  }

  /** After this, the records also survive a power cut. */
  @Override
  public synchronized void close() throws IOException {
    if (open) {
      open = false;
      try (allocator) {
        if (log != null) {
          takeLog().finish();
        }
      }
    }
  }
}
