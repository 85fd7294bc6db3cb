package tensorinterop;

/** A tensor holds a value that its column's canonical type cannot, so it has been changed. */
public final class InexactValueException extends RuntimeException {
  private static final long serialVersionUID = 1L;

  private final String column;
  private final long record;

  InexactValueException(String column, long record, String problem) {
    super(column + " of record " + record + ": " + problem);
    this.column = column;
    this.record = record;
  }

  public String column() {
    return column;
  }

  /** The index of the record in its dataset, from 0. */
  public long record() {
    return record;
  }
}
