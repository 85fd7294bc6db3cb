package tensorinterop;

import java.util.List;
import java.util.Optional;

/**
 * What a {@link Loader} gives: flat, row-major floats that the caller owns.
 *
 * @param planes [n, C, H, W]
 * @param policy [n, A]; 0 for illegal moves, and all 0 where it is no label
 * @param policyMask 1 where the policy is a label, and otherwise 0
 * @param outcome 0 where it is unknown
 * @param outcomeMask 1 where the outcome is known, and otherwise 0
 * @param extras the columns that the loader was asked for, and then for Lc0 {@code legal}
 * @param index each record's position in the dataset
 * @param symmetry how each record was turned; empty if the encoding has tables, which have no names
 * @param symmetryNumber the same by number: a {@link Symmetry}'s ordinal, or a table's from 1
 */
public record Batch(
    float[] planes,
    float[] policy,
    float[] policyMask,
    float[] outcome,
    float[] outcomeMask,
    List<ExtraColumn> extras,
    long[] index,
    List<Symmetry> symmetry,
    int[] symmetryNumber) {
  Batch with(float[] planes, float[] policy) {
    return new Batch(
        planes, policy, policyMask, outcome, outcomeMask, extras, index, symmetry, symmetryNumber);
  }

  /** The number of records. */
  public int size() {
    return outcome.length;
  }

  /** The extra column {@code legal}, which Lc0's records always give, as flat booleans [n, A]. */
  public Optional<boolean[]> legal() {
    return extras.stream()
        .filter(extra -> extra.column().name().equals(TrainingValues.LEGAL))
        .filter(extra -> extra.column().dtype() == DType.BOOL && !extra.column().isScalar())
        .findAny()
        .map(ExtraColumn::booleans);
  }
}
