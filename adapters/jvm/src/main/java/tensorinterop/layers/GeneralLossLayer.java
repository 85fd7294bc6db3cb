package tensorinterop.layers;

import java.util.Collection;
import java.util.stream.IntStream;
import org.deeplearning4j.nn.api.Layer;
import org.deeplearning4j.nn.api.MaskState;
import org.deeplearning4j.nn.conf.NeuralNetConfiguration;
import org.deeplearning4j.nn.conf.layers.LossLayer;
import org.deeplearning4j.nn.gradient.DefaultGradient;
import org.deeplearning4j.nn.gradient.Gradient;
import org.deeplearning4j.nn.workspace.ArrayType;
import org.deeplearning4j.nn.workspace.LayerWorkspaceMgr;
import org.deeplearning4j.optimize.api.TrainingListener;
import org.nd4j.common.primitives.Pair;
import org.nd4j.linalg.activations.impl.ActivationSoftmax;
import org.nd4j.linalg.api.buffer.DataType;
import org.nd4j.linalg.api.ndarray.INDArray;
import org.nd4j.shade.jackson.annotation.JsonProperty;

/** A loss for an output of any shape, which may be logits, and may have a weight in the score. */
@SuppressWarnings("serial")
public final class GeneralLossLayer extends LossLayer {
  /** That of the classes. */
  @JsonProperty private int axis;

  /** Whether only the loss sees the activation, and the output is what comes before it. */
  @JsonProperty private boolean logits;

  @JsonProperty private double weight;

  private GeneralLossLayer() {}

  @Override
  public Layer instantiate(
      NeuralNetConfiguration conf,
      Collection<TrainingListener> listeners,
      int index,
      INDArray view,
      boolean init,
      DataType type) {
    Running layer = new Running(conf, type);
    layer.setListeners(listeners);
    layer.setIndex(index);
    layer.setParamTable(initializer().init(conf, view, init));
    return layer;
  }

  private final class Running extends org.deeplearning4j.nn.layers.LossLayer {
    Running(NeuralNetConfiguration conf, DataType type) {
      super(conf, type);
    }

    @Override
    public INDArray activate(boolean training, LayerWorkspaceMgr workspaces) {
      INDArray result = logits ? input : shaped(activationFn.getActivation(rows(input), training));
      return workspaces.dup(ArrayType.ACTIVATIONS, result, 'c');
    }

    @Override
    public Pair<Gradient, INDArray> backpropGradient(INDArray none, LayerWorkspaceMgr workspaces) {
      INDArray error = lossFn.computeGradient(rows(labels), rows(input), activationFn, rowMask());
      return new Pair<>(
          new DefaultGradient(),
          workspaces.dup(ArrayType.ACTIVATION_GRAD, shaped(error.muli(weight)), 'c'));
    }

    @Override
    public double computeScore(double penalty, boolean training, LayerWorkspaceMgr workspaces) {
      score = scores().meanNumber().doubleValue() + penalty;
      return score;
    }

    @Override
    public INDArray computeScoreForExamples(double penalty, LayerWorkspaceMgr workspaces) {
      return workspaces.dup(ArrayType.ACTIVATIONS, scores().addi(penalty));
    }

    /** As in DL4J's own layers, a sequence without a label mask goes by its feature mask. */
    @Override
    public Pair<INDArray, MaskState> feedForwardMaskArray(INDArray mask, MaskState state, int n) {
      maskArray = mask;
      return null;
    }

    private INDArray scores() {
      INDArray each = lossFn.computeScoreArray(rows(labels), rows(input), activationFn, rowMask());
      return each.reshape('c', input.size(0), -1).sum(true, 1).muli(weight);
    }

    /** A copy, with a column for each class. Sparse labels may lack that axis. */
    private INDArray rows(INDArray x) {
      INDArray own = x.castTo(dataType);
      if (isOfNumbers() || x.rank() < input.rank()) {
        return own.dup('c').reshape('c', x.length(), 1);
      }
      return own.permute(classesLast()).dup('c').reshape('c', -1, x.size(axis));
    }

    private INDArray shaped(INDArray rows) {
      if (isOfNumbers()) {
        return rows.reshape('c', input.shape());
      }
      int[] order = classesLast();
      int last = order.length - 1;
      long[] sizes = IntStream.of(order).mapToLong(input::size).toArray();
      IntStream back =
          IntStream.rangeClosed(0, last).map(a -> a == axis ? last : a < axis ? a : a - 1);
      return rows.reshape('c', sizes).permute(back.toArray());
    }

    /** Whether each example is one number, so that there is no axis of classes. */
    private boolean isOfNumbers() {
      return input.rank() == 1 && !(activationFn instanceof ActivationSoftmax);
    }

    private int[] classesLast() {
      IntStream others = IntStream.range(0, input.rank()).filter(a -> a != axis);
      return IntStream.concat(others, IntStream.of(axis)).toArray();
    }

    /** From a mask of the examples, of the steps, or of all values. */
    private INDArray rowMask() {
      if (maskArray == null) {
        return null;
      }
      if (maskArray.equalShapes(input)) {
        return rows(maskArray);
      }
      long count = isOfNumbers() ? input.length() : input.length() / input.size(axis);
      INDArray column = maskArray.castTo(dataType).dup('c').reshape('c', -1, 1);
      return column.broadcast(column.length(), count / column.length()).dup('c').reshape(count, 1);
    }
  }
}
