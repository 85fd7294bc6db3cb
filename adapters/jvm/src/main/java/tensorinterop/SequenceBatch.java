package tensorinterop;

import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;

/**
 * Padded sequences, which the caller owns. A timed stream is [n, size, time], or [n, time] if a
 * step is one number. Any other is [n, ...].
 */
public record SequenceBatch(List<Masked> features, List<Masked> labels) {
  /** One input or output. Without a mask, all its steps are present. */
  public record Masked(Tensor values, Optional<Tensor> mask) {}

  /** The number of sequences. */
  public int size() {
    return (int) features.get(0).values().shape()[0];
  }

  /**
   * The tensors under their columns' names, such as {@code features_0} and {@code labels_masks_1}.
   */
  public Map<String, Tensor> tensors() {
    var tensors = new LinkedHashMap<String, Tensor>();
    name("features", features, tensors);
    name("labels", labels, tensors);
    return tensors;
  }

  private static void name(String side, List<Masked> streams, Map<String, Tensor> into) {
    for (int i = 0; i < streams.size(); i++) {
      String mask = side + "_masks_" + i;
      into.put(side + "_" + i, streams.get(i).values());
      streams.get(i).mask().ifPresent(tensor -> into.put(mask, tensor));
    }
  }
}
