package tensorinterop.layers;

import java.util.List;
import java.util.Map;
import java.util.Objects;
import org.deeplearning4j.nn.conf.graph.GraphVertex;
import org.deeplearning4j.nn.conf.inputs.InputType;
import org.deeplearning4j.nn.conf.memory.MemoryReport;
import org.deeplearning4j.nn.graph.ComputationGraph;
import org.nd4j.linalg.api.buffer.DataType;
import org.nd4j.linalg.api.ndarray.INDArray;
import org.nd4j.shade.jackson.annotation.JsonProperty;

/**
 * A layer or an operator that DL4J lacks, computed by SameDiff.
 *
 * <p>DL4J's own {@code SameDiffVertex} takes only two to four axes, keeps the first length that it
 * sees, and is passed over by {@code setLearningRate}. So this vertex builds a graph for each
 * shape, and takes its weights as inputs, from {@link WeightLayer}s.
 */
@SuppressWarnings("serial")
public final class OperatorVertex extends GraphVertex {
  /** What the program computes. Only the converter reads it. */
  @JsonProperty private Map<String, Object> node;

  @JsonProperty Program program;

  /** The inputs that hold sizes. */
  @JsonProperty List<Integer> sizes;

  /** The inputs that need a gradient. */
  @JsonProperty List<Integer> trained;

  /** Whether the program's last input is the feature mask of the first, [N,T]. */
  @JsonProperty boolean takesMask;

  /** The input whose feature mask also suits the output, or -1. */
  @JsonProperty int passesMask;

  private OperatorVertex() {}

  @Override
  public org.deeplearning4j.nn.graph.vertex.GraphVertex instantiate(
      ComputationGraph graph, String name, int index, INDArray view, boolean init, DataType type) {
    return new RunningVertex(this, graph, name, index, type);
  }

  /** Nothing in it changes. */
  @Override
  public GraphVertex clone() {
    return this;
  }

  @Override
  public boolean equals(Object other) {
    return other instanceof OperatorVertex vertex
        && node.equals(vertex.node)
        && program.equals(vertex.program);
  }

  @Override
  public int hashCode() {
    return Objects.hash(node, program);
  }

  @Override
  public long numParams(boolean backprop) {
    return 0;
  }

  @Override
  public int minVertexInputs() {
    return 1;
  }

  @Override
  public int maxVertexInputs() {
    return Integer.MAX_VALUE;
  }

  @Override
  public InputType getOutputType(int index, InputType... inputs) {
    throw new UnsupportedOperationException("its shapes have no InputType; state nIn yourself");
  }

  @Override
  public MemoryReport getMemoryReport(InputType... inputs) {
    return null;
  }
}
