package tensorinterop;

import java.util.List;

/**
 * Consecutive records as flat, row-major floats that the caller owns. A reader gives the stored
 * values, for a copy or a digest; {@link #forTraining} gives those for a loss.
 *
 * @param outcome 0 where it is null
 * @param outcomeMask 0 where the outcome is null, and otherwise 1
 */
public record RecordBatch(
    float[] planes,
    float[] policy,
    float[] outcome,
    float[] outcomeMask,
    List<ExtraColumn> extras,
    Encoding encoding) {

  /** Without an encoding, as for a {@link RecordWriter}, which has its own. */
  public RecordBatch(
      float[] planes,
      float[] policy,
      float[] outcome,
      float[] outcomeMask,
      List<ExtraColumn> extras) {
    this(planes, policy, outcome, outcomeMask, extras, Encoding.RAW);
  }

  /** The number of records. */
  public int size() {
    return outcome.length;
  }

  /** 0 where a weight says that the policy is no label, and otherwise 1. */
  public float[] policyMask() {
    return TrainingValues.policyMask(extras, size());
  }

  /**
   * The values that a {@link Loader} gives for these records, with Lc0's legal moves among the
   * extras. Only the planes' array is shared.
   */
  public RecordBatch forTraining() {
    var copy =
        new RecordBatch(
            planes, policy.clone(), outcome.clone(), outcomeMask.clone(), extras, encoding);
    List<ExtraColumn> withLegal = TrainingValues.applyTo(copy);
    return new RecordBatch(
        planes, copy.policy, copy.outcome, copy.outcomeMask, withLegal, encoding);
  }
}
