package tensorinterop;

import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.Optional;
import java.util.Set;

/** Turns stored policies and outcomes into those for a loss: {@code schemas/training.md}. */
final class TrainingValues {
  static final String LEGAL = "legal";

  private static final Set<String> POLICY_WEIGHTS = Set.of("policy_weight", "row_weight");
  private static final Set<String> OUTCOME_WEIGHTS = Set.of("value_weight", "row_weight");

  private TrainingValues() {}

  /** Whether the records have a column that can mask a policy. */
  static boolean hasPolicyWeight(List<Column> columns) {
    return columns.stream().anyMatch(column -> isWeight(column, POLICY_WEIGHTS));
  }

  /** Whether an export's records hold training values already, and so its files their masks. */
  static boolean areDerived(List<Column> columns) {
    return columns.stream().anyMatch(column -> column.name().equals("withheld_policy"));
  }

  static boolean isWeight(Column column) {
    return isWeight(column, POLICY_WEIGHTS) || isWeight(column, OUTCOME_WEIGHTS);
  }

  private static boolean isWeight(Column column, Set<String> names) {
    return names.contains(column.name()) && column.isScalar() && column.dtype().bits() > 0;
  }

  /** The column of legal moves that training batches of these records have, if any. */
  static Optional<Column> legalColumn(Layout layout) {
    if (!layout.encoding().marksIllegalMoves()) {
      return Optional.empty();
    }
    return layout.extras().stream()
        .filter(column -> column.name().equals(LEGAL))
        .findAny()
        .or(() -> Optional.of(Column.of(LEGAL, DType.BOOL, layout.policy().size())));
  }

  /** 0 for each record whose weights say that its policy is no label, and otherwise 1. */
  static float[] policyMask(List<ExtraColumn> extras, int rows) {
    var mask = new float[rows];
    Arrays.fill(mask, 1);
    maskZeroWeights(extras, POLICY_WEIGHTS, mask);
    return mask;
  }

  /**
   * Overwrites the batch's policy, outcome and outcome mask. Its extras must include the weights.
   *
   * @return those extras, and after them the legal moves if they had to be made
   */
  static List<ExtraColumn> applyTo(RecordBatch batch) {
    int rows = batch.size();
    int moves = batch.policy().length / Math.max(1, rows);
    var extras = new ArrayList<>(batch.extras());
    if (batch.encoding().marksIllegalMoves()) {
      ExtraColumn legal = clearMarks(batch.policy(), rows, moves);
      if (extras.stream().noneMatch(extra -> extra.column().name().equals(LEGAL))) {
        extras.add(legal);
      }
    }
    float[] policyMask = batch.policyMask();
    maskZeroWeights(extras, OUTCOME_WEIGHTS, batch.outcomeMask());
    for (int row = 0; row < rows; row++) {
      if (policyMask[row] == 0) {
        Arrays.fill(batch.policy(), row * moves, (row + 1) * moves, 0);
      }
      if (batch.outcomeMask()[row] == 0 || Float.isNaN(batch.outcome()[row])) {
        batch.outcome()[row] = 0;
        batch.outcomeMask()[row] = 0;
      }
    }
    return List.copyOf(extras);
  }

  /** Sets negative and NaN values to 0, and tells where the others are. */
  private static ExtraColumn clearMarks(float[] policy, int rows, int moves) {
    Column column = Column.of(LEGAL, DType.BOOL, moves);
    var legal = new byte[rows][column.byteSize()];
    for (int row = 0, at = 0; row < rows; row++) {
      for (int move = 0; move < moves; move++, at++) {
        if (policy[at] >= 0) {
          Bits.or(legal[row], move, 1);
        } else {
          policy[at] = 0;
        }
      }
    }
    return new ExtraColumn(column, legal);
  }

  private static void maskZeroWeights(List<ExtraColumn> extras, Set<String> names, float[] mask) {
    for (ExtraColumn extra : extras) {
      if (isWeight(extra.column(), names)) {
        boolean isFloat = ElementType.of(extra.column().dtype()).isFloat();
        for (int row = 0; row < mask.length; row++) {
          if (extra.bytes(row) != null && isZero(extra.bytes(row), isFloat)) {
            mask[row] = 0;
          }
        }
      }
    }
  }

  /** Of a little-endian number. A float's sign, its last bit, does not count. */
  private static boolean isZero(byte[] number, boolean isFloat) {
    int bits = number[number.length - 1] & (isFloat ? 0x7F : 0xFF);
    for (int i = 0; i < number.length - 1; i++) {
      bits |= number[i];
    }
    return bits == 0;
  }
}
