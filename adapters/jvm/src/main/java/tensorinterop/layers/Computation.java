package tensorinterop.layers;

import java.io.PrintStream;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import org.nd4j.autodiff.samediff.SDVariable;
import org.nd4j.autodiff.samediff.SameDiff;
import org.nd4j.linalg.api.buffer.DataType;
import org.nd4j.linalg.api.ndarray.INDArray;
import org.nd4j.linalg.factory.Nd4j;

/** A program as a SameDiff graph, for inputs of one set of shapes. */
final class Computation {
  private static final String ERROR = "error";

  private final SameDiff graph = SameDiff.create();
  private final Operators operators = new Operators(graph);
  private final Map<String, INDArray> fed = new HashMap<>();
  private final Term output;
  private final int count;

  /** The inputs at {@code sizes} hold sizes, so their values become part of the graph. */
  Computation(Program program, List<INDArray> inputs, List<Integer> sizes) {
    count = inputs.size();
    List<Term> terms = new ArrayList<>();
    for (int i = 0; i < count; i++) {
      int[] shape = Arrays.stream(inputs.get(i).shape()).mapToInt(Math::toIntExact).toArray();
      terms.add(
          sizes.contains(i)
              ? Term.constant(graph, inputs.get(i).data().asDouble(), shape)
              : Term.placeholder(graph, name(i), shape));
    }
    output = operators.run(program, terms, Map.of()).get(0).map(graph::identity);
  }

  INDArray forward(List<INDArray> inputs, boolean training) {
    for (int i = 0; i < count; i++) {
      if (graph.hasVariable(name(i))) {
        fed.put(name(i), inputs.get(i));
      }
    }
    for (Operators.Noise noise : operators.noises()) {
      long[] shape = Term.stored(noise.factors().shape());
      double kept = 1 - noise.share();
      INDArray factors =
          training
              ? Nd4j.rand(DataType.FLOAT, shape).lt(kept).castTo(DataType.FLOAT)
              : Nd4j.ones(DataType.FLOAT, shape);
      String name = noise.factors().variable().name();
      fed.put(name, training && kept > 0 ? factors.divi(kept) : factors);
    }
    fed.remove(ERROR);
    return graph.outputSingle(fed, output.variable().name());
  }

  /** For the last forward pass: the gradients of those {@code wanted} inputs that have one. */
  Map<Integer, INDArray> backward(INDArray error, List<Integer> wanted) {
    List<Integer> reached =
        wanted.stream().filter(i -> output.sources().contains(name(i))).toList();
    Map<Integer, INDArray> gradients = new HashMap<>();
    if (reached.isEmpty()) {
      return gradients;
    }
    List<String> names = reached.stream().map(Computation::name).toList();
    if (!graph.hasVariable(ERROR)) {
      SDVariable given = Term.placeholder(graph, ERROR, output.shape()).variable();
      graph.setLossVariables(output.variable().mul(given).sum().name());
      quietly(() -> graph.createGradFunction(names.toArray(String[]::new)));
    }
    fed.put(ERROR, error.reshape(Term.stored(output.shape())));
    Map<String, INDArray> found = graph.calculateGradients(fed, names);
    reached.forEach(i -> gradients.put(i, found.get(name(i))));
    return gradients;
  }

  /** SameDiff prints a line for each step that it differentiates. All other output goes through. */
  private static synchronized void quietly(Runnable action) {
    PrintStream real = System.out;
    System.setOut(
        new PrintStream(real, true) {
          @Override
          public void println(String line) {
            if (line == null || !line.startsWith("Added differentiated op")) {
              real.println(line);
            }
          }
        });
    try {
      action.run();
    } finally {
      System.setOut(real);
    }
  }

  private static String name(int input) {
    return "input" + input;
  }
}
