package tensorinterop;

import java.util.List;

/**
 * What a {@link Loader} gives: flat, row-major floats that the caller owns.
 *
 * @param planes [n, C, H, W]
 * @param policy [n, A]
 * @param outcome 0 where it is unknown
 * @param outcomeMask 1 where the outcome is known, and otherwise 0
 * @param extras the columns that the loader was asked for
 * @param index each record's position in the dataset
 * @param symmetry how each record was turned
 */
public record Batch(
    float[] planes,
    float[] policy,
    float[] outcome,
    float[] outcomeMask,
    List<ExtraColumn> extras,
    long[] index,
    List<Symmetry> symmetry) {

  /** The number of records. */
  public int size() {
    return outcome.length;
  }
}
