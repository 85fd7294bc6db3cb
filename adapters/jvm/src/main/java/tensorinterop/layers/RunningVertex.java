package tensorinterop.layers;

import java.util.ArrayList;
import java.util.Arrays;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import org.deeplearning4j.nn.api.Layer;
import org.deeplearning4j.nn.api.MaskState;
import org.deeplearning4j.nn.gradient.Gradient;
import org.deeplearning4j.nn.graph.ComputationGraph;
import org.deeplearning4j.nn.graph.vertex.BaseGraphVertex;
import org.deeplearning4j.nn.workspace.ArrayType;
import org.deeplearning4j.nn.workspace.LayerWorkspaceMgr;
import org.nd4j.common.primitives.Pair;
import org.nd4j.linalg.api.buffer.DataType;
import org.nd4j.linalg.api.memory.MemoryWorkspace;
import org.nd4j.linalg.api.ndarray.INDArray;
import org.nd4j.linalg.factory.Nd4j;

/** An {@link OperatorVertex} in a network. */
@SuppressWarnings({"overrides", "serial", "try"})
final class RunningVertex extends BaseGraphVertex {
  private static final int GRAPHS_KEPT = 16;

  private final OperatorVertex config;
  private final Map<String, Computation> recent = new LinkedHashMap<>(GRAPHS_KEPT, 0.75f, true);
  private Computation current;
  private INDArray mask;

  RunningVertex(OperatorVertex config, ComputationGraph graph, String name, int at, DataType type) {
    super(graph, name, at, null, null, type);
    this.config = config;
  }

  @Override
  public INDArray doForward(boolean training, LayerWorkspaceMgr workspaces) {
    INDArray result;
    try (MemoryWorkspace none = Nd4j.getWorkspaceManager().scopeOutOfWorkspaces()) {
      List<INDArray> taken =
          new ArrayList<>(Arrays.stream(inputs).map(RunningVertex::own).toList());
      if (config.takesMask) {
        // DL4J tells a vertex of new masks, but not that there are none any more.
        boolean masked = mask != null && graph.getInputMaskArrays() != null;
        taken.add(
            masked ? own(mask) : Nd4j.ones(DataType.FLOAT, inputs[0].size(0), inputs[0].size(1)));
      }
      current = computationFor(taken);
      result = current.forward(taken, training).castTo(dataType);
    }
    return workspaces.dup(ArrayType.ACTIVATIONS, result, 'c');
  }

  @Override
  public Pair<Gradient, INDArray[]> doBackward(boolean truncated, LayerWorkspaceMgr workspaces) {
    Map<Integer, INDArray> found;
    try (MemoryWorkspace none = Nd4j.getWorkspaceManager().scopeOutOfWorkspaces()) {
      found = current.backward(own(epsilon), config.trained);
    }
    INDArray[] gradients = new INDArray[inputs.length];
    for (int i = 0; i < inputs.length; i++) {
      gradients[i] = workspaces.create(ArrayType.ACTIVATION_GRAD, dataType, inputs[i].shape(), 'c');
      if (found.containsKey(i)) {
        gradients[i].assign(found.get(i));
      }
    }
    return new Pair<>(null, gradients);
  }

  @Override
  public Pair<INDArray, MaskState> feedForwardMaskArrays(
      INDArray[] masks, MaskState state, int batchSize) {
    mask = masks == null ? null : masks[0];
    boolean passes = masks != null && config.passesMask >= 0;
    return new Pair<>(passes ? masks[config.passesMask] : null, state);
  }

  @Override
  public boolean hasLayer() {
    return false;
  }

  @Override
  public Layer getLayer() {
    return null;
  }

  @Override
  public void setBackpropGradientsViewArray(INDArray view) {}

  @Override
  public String toString() {
    return "OperatorVertex(" + vertexName + ")";
  }

  private Computation computationFor(List<INDArray> taken) {
    StringBuilder key = new StringBuilder();
    taken.forEach(x -> key.append(Arrays.toString(x.shape())));
    config.sizes.forEach(i -> key.append(Arrays.toString(taken.get(i).data().asDouble())));
    if (recent.size() > GRAPHS_KEPT) {
      recent.remove(recent.keySet().iterator().next());
    }
    return recent.computeIfAbsent(
        key.toString(), unused -> new Computation(config.program, taken, config.sizes));
  }

  /** A row-major copy, which outlives DL4J's workspaces. */
  private static INDArray own(INDArray x) {
    return Nd4j.createUninitialized(DataType.FLOAT, x.shape(), 'c').assign(x);
  }
}
