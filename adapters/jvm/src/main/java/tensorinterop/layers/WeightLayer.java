package tensorinterop.layers;

import java.util.Collection;
import java.util.Map;
import org.deeplearning4j.nn.api.Layer;
import org.deeplearning4j.nn.conf.NeuralNetConfiguration;
import org.deeplearning4j.nn.conf.layers.DenseLayer;
import org.deeplearning4j.nn.gradient.DefaultGradient;
import org.deeplearning4j.nn.gradient.Gradient;
import org.deeplearning4j.nn.layers.BaseLayer;
import org.deeplearning4j.nn.workspace.ArrayType;
import org.deeplearning4j.nn.workspace.LayerWorkspaceMgr;
import org.deeplearning4j.optimize.api.TrainingListener;
import org.nd4j.common.primitives.Pair;
import org.nd4j.linalg.api.buffer.DataType;
import org.nd4j.linalg.api.ndarray.INDArray;
import org.nd4j.shade.jackson.annotation.JsonProperty;

/**
 * Gives its one weight as a row, whatever its input.
 *
 * <p>As a layer, it can be frozen, regularised and given a learning rate like any other.
 */
@SuppressWarnings("serial")
public final class WeightLayer extends DenseLayer {
  /** Its name, shape and role. Only the converter reads it. */
  @JsonProperty private Map<String, Object> tensor;

  private WeightLayer() {}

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
    layer.setParamsViewArray(view);
    layer.setParamTable(initializer().init(conf, view, init));
    return layer;
  }

  private static final class Running extends BaseLayer<WeightLayer> {
    Running(NeuralNetConfiguration conf, DataType type) {
      super(conf, type);
    }

    @Override
    public INDArray activate(boolean training, LayerWorkspaceMgr workspaces) {
      return workspaces.dup(ArrayType.ACTIVATIONS, getParam("W"), 'c');
    }

    @Override
    public Pair<Gradient, INDArray> backpropGradient(INDArray error, LayerWorkspaceMgr workspaces) {
      Gradient own = new DefaultGradient();
      own.setGradientFor("W", gradientViews.get("W").assign(error));
      return new Pair<>(own, workspaces.create(ArrayType.ACTIVATION_GRAD, dataType, input.shape()));
    }

    @Override
    public boolean isPretrainLayer() {
      return false;
    }
  }
}
