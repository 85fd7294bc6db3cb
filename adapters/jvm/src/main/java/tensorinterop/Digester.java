package tensorinterop;

import static java.nio.charset.StandardCharsets.UTF_8;
import static java.util.stream.Collectors.joining;

import java.nio.ByteBuffer;
import java.security.MessageDigest;
import java.security.NoSuchAlgorithmException;
import java.util.Collections;
import java.util.HexFormat;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.function.IntConsumer;
import java.util.zip.CRC32C;

/** Computes the digest of a dataset batch by batch, as {@code schemas/digest.md} defines. */
public final class Digester {
  /** The SHA-256 of each column, in hexadecimal. */
  public record Digest(long records, Map<String, String> columns) {
    /** The digest of the whole dataset, as {@code interop info} prints it. */
    @Override
    public String toString() {
      return hex(sha256(columns.values().stream().sorted().collect(joining())));
    }
  }

  private final List<Column> columns;
  private final List<MessageDigest> hashes;
  private final IntConsumer trace;
  private final CRC32C crc = new CRC32C();
  private CellEncoder encoder;
  private long records;

  public Digester(List<Column> columns) {
    this(columns, checksum -> {});
  }

  /** {@code trace} receives the CRC-32C of every cell, record by record, to locate differences. */
  Digester(List<Column> columns, IntConsumer trace) {
    this.columns = List.copyOf(columns);
    this.hashes = columns.stream().map(column -> sha256(column + "\0")).toList();
    this.trace = trace;
  }

  /**
   * Adds the next records.
   *
   * @throws InexactValueException if a value does not narrow exactly to its column's type
   */
  public void add(RecordBatch batch) {
    add(RecordView.of(batch));
  }

  /** Adds examples, given as a batch of each column. */
  void add(List<ExtraColumn> batch) {
    var cells = new ExtraCells();
    for (int row = 0; row < batch.get(0).size(); row++, records++) {
      for (int column = 0; column < columns.size(); column++) {
        hashes.get(column).update(cells.encode(batch.get(column), row));
      }
    }
  }

  void add(RecordView batch) {
    if (encoder == null) {
      encoder = new CellEncoder(columns);
    }
    for (int row = 0; row < batch.size(); row++, records++) {
      for (int column = 0; column < columns.size(); column++) {
        ByteBuffer cell = encoder.encode(batch, row, column, records);
        hashes.get(column).update(cell);
        crc.reset();
        crc.update(cell.rewind());
        trace.accept((int) crc.getValue());
      }
    }
  }

  /** The digest of all that was added so far. */
  public Digest finish() {
    var byName = new LinkedHashMap<String, String>();
    for (int column = 0; column < columns.size(); column++) {
      byName.put(columns.get(column).name(), hex(copy(hashes.get(column))));
    }
    return new Digest(records, Collections.unmodifiableMap(byName));
  }

  private static MessageDigest copy(MessageDigest hash) {
    try {
      return (MessageDigest) hash.clone();
    } catch (CloneNotSupportedException e) {
      throw new AssertionError("the JDK's SHA-256 can be cloned", e);
    }
  }

  static String hex(MessageDigest hash) {
    return HexFormat.of().formatHex(hash.digest());
  }

  static MessageDigest sha256(String start) {
    try {
      var hash = MessageDigest.getInstance("SHA-256");
      hash.update(start.getBytes(UTF_8));
      return hash;
    } catch (NoSuchAlgorithmException e) {
      throw new AssertionError("every Java platform has SHA-256", e);
    }
  }
}
