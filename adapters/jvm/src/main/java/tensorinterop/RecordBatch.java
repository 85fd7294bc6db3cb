package tensorinterop;

import java.util.List;

/**
 * Consecutive records as a network takes them: flat, row-major floats that the caller owns.
 *
 * @param outcome 0 where it is unknown
 * @param outcomeMask 1 where the outcome is known, and otherwise 0
 */
public record RecordBatch(
    float[] planes,
    float[] policy,
    float[] outcome,
    float[] outcomeMask,
    List<ExtraColumn> extras) {

  /** The number of records. */
  public int size() {
    return outcome.length;
  }
}
