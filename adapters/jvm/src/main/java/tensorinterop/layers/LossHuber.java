package tensorinterop.layers;

import org.nd4j.common.primitives.Pair;
import org.nd4j.linalg.activations.IActivation;
import org.nd4j.linalg.api.ndarray.INDArray;
import org.nd4j.linalg.lossfunctions.ILossFunction;
import org.nd4j.linalg.lossfunctions.LossUtil;
import org.nd4j.linalg.ops.transforms.Transforms;

/** Half the squared error up to 1, and linear beyond; the mean over a row. */
@SuppressWarnings("serial")
public final class LossHuber implements ILossFunction {
  private LossHuber() {}

  @Override
  public INDArray computeScoreArray(INDArray labels, INDArray z, IActivation f, INDArray mask) {
    INDArray error = f.getActivation(z.dup(), true).subi(labels);
    INDArray slope = Transforms.hardTanh(error, true);
    return masked(error.subi(slope.div(2)).muli(slope), mask).mean(true, 1);
  }

  @Override
  public double computeScore(
      INDArray labels, INDArray z, IActivation f, INDArray mask, boolean average) {
    double sum = computeScoreArray(labels, z, f, mask).sumNumber().doubleValue();
    return average ? sum / labels.size(0) : sum;
  }

  @Override
  public INDArray computeGradient(INDArray labels, INDArray z, IActivation f, INDArray mask) {
    INDArray slope = Transforms.hardTanh(f.getActivation(z.dup(), true).subi(labels), true);
    return f.backprop(z, masked(slope.divi(z.size(1)), mask)).getFirst();
  }

  @Override
  public Pair<Double, INDArray> computeGradientAndScore(
      INDArray labels, INDArray z, IActivation f, INDArray mask, boolean average) {
    return new Pair<>(
        computeScore(labels, z, f, mask, average), computeGradient(labels, z, f, mask));
  }

  @Override
  public String name() {
    return "LossHuber()";
  }

  private static INDArray masked(INDArray values, INDArray mask) {
    if (mask != null) {
      LossUtil.applyMask(values, mask);
    }
    return values;
  }
}
