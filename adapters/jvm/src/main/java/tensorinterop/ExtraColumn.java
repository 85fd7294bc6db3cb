package tensorinterop;

import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import java.util.Optional;

/** One batch of a column other than planes, policy and outcome. */
public final class ExtraColumn {
  private final Column column;
  private final byte[][] rows;

  ExtraColumn(Column column, byte[][] rows) {
    this.column = column;
    this.rows = rows;
  }

  public Column column() {
    return column;
  }

  /**
   * A read-only view of one record's value, or nothing if it is null. Numbers are little-endian,
   * booleans are bits with the lowest first, and strings are UTF-8.
   */
  public Optional<ByteBuffer> get(int row) {
    return Optional.ofNullable(rows[row])
        .map(bytes -> ByteBuffer.wrap(bytes).asReadOnlyBuffer().order(ByteOrder.LITTLE_ENDIAN));
  }
}
