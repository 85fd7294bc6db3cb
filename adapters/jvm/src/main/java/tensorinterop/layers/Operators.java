package tensorinterop.layers;

import java.util.ArrayList;
import java.util.Arrays;
import java.util.Collections;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.stream.IntStream;
import org.nd4j.autodiff.samediff.SDVariable;
import org.nd4j.autodiff.samediff.SameDiff;
import org.nd4j.linalg.api.ops.impl.controlflow.compat.StopGradient;
import tensorinterop.layers.Program.Step;

/** Adds a program to a SameDiff graph. Its steps are ONNX's operators, on float32 alone. */
final class Operators {
  /** A placeholder for the factors of a dropout, which drops this share. */
  record Noise(Term factors, double share) {}

  private final SameDiff graph;
  private final List<Noise> noises = new ArrayList<>();

  Operators(SameDiff graph) {
    this.graph = graph;
  }

  List<Noise> noises() {
    return noises;
  }

  List<Term> run(Program program, List<Term> inputs, Map<String, Term> outer) {
    Map<String, Term> terms = new HashMap<>(outer);
    name(terms, program.inputs(), inputs);
    for (Step step : program.steps()) {
      List<Term> in = step.inputs().stream().map(terms::get).toList();
      List<Term> results =
          switch (step.op()) {
            case "Scan" -> scan(step, in, terms);
            case "Split" ->
                Moves.split(
                    in.get(0), step.integer("axis", 0), step.outputs().size(), integers(in, 1));
            case "Constant" ->
                List.of(Term.constant(graph, step.numbers("values"), integers(step, "shape")));
            default -> List.of(arithmetic(step, in.get(0), in));
          };
      name(terms, step.outputs(), results);
    }
    return program.outputs().stream().map(terms::get).toList();
  }

  private Term arithmetic(Step step, Term x, List<Term> in) {
    return switch (step.op()) {
      case "Add" -> x.combine(in.get(1), SDVariable::add);
      case "Sub" -> x.combine(in.get(1), SDVariable::sub);
      case "Mul" -> x.combine(in.get(1), SDVariable::mul);
      case "Div" -> x.combine(in.get(1), SDVariable::div);
      case "Max" -> x.combine(in.get(1), graph.math::max);
      case "Min" -> x.combine(in.get(1), graph.math::min);
      case "Greater" -> x.test(in.get(1), (a, b) -> a.gt(b));
      case "Equal" -> x.test(in.get(1), (a, b) -> a.eq(b));
      case "Power" -> x.map(a -> graph.math.pow(a, step.numbers("exponent")[0]));
      case "Abs" -> x.map(graph.math::abs);
      case "Atan" -> x.map(graph.math::atan);
      case "Cos" -> x.map(graph.math::cos);
      case "Erf" -> x.map(graph.math::erf);
      case "Exp" -> x.map(graph.math::exp);
      case "Floor" -> x.map(graph.math::floor);
      case "Log" -> x.map(graph.math::log);
      case "Sigmoid" -> x.map(graph.nn::sigmoid);
      case "Sin" -> x.map(graph.math::sin);
      case "Sqrt" -> x.map(graph.math::sqrt);
      case "Tanh" -> x.map(graph.math::tanh);
      case "Detach" -> x.map(a -> new StopGradient(graph, a).outputVariable());
      case "MatMul" -> x.matmul(in.get(1));
      case "ReduceSum" -> x.reduce(integers(in, 1), a -> graph.sum(a, true, 1));
      case "ReduceMean" -> x.reduce(integers(in, 1), a -> graph.mean(a, true, 1));
      case "ReduceMax" -> x.reduce(integers(in, 1), a -> graph.max(a, true, 1));
      case "Dropout" -> dropout(x, integers(step, "shared_axes"), step.numbers("p")[0]);
      default -> moved(step, x, in);
    };
  }

  private Term moved(Step step, Term x, List<Term> in) {
    int axis = step.integer("axis", 0);
    return switch (step.op()) {
      case "Reshape" -> Moves.reshape(x, integers(in, 1));
      case "Flatten" -> Moves.flatten(x, axis);
      case "Squeeze" -> Moves.squeeze(x, integers(in, 1));
      case "Unsqueeze" -> Moves.unsqueeze(x, integers(in, 1));
      case "Transpose" -> x.permute(integers(step, "perm"));
      case "Concat" -> Term.concat(in, axis);
      case "Expand" -> x.expand(integers(in, 1));
      case "Gather" -> Moves.gather(x, in.get(1), x.axis(axis));
      case "OneHot" -> Moves.oneHot(x, integers(in, 1)[0]);
      case "Spread" -> Moves.spread(x, axis, step.integer("step", 1));
      case "Shape" -> {
        double[] sizes = Arrays.stream(x.shape()).asDoubleStream().toArray();
        yield Term.constant(graph, sizes, sizes.length);
      }
      case "Range" -> range(x.values()[0], in.get(1).values()[0], in.get(2).values()[0]);
      default -> axisByAxis(step, x, in);
    };
  }

  private Term axisByAxis(Step step, Term whole, List<Term> in) {
    Term x = whole;
    switch (step.op()) {
      case "Slice" -> {
        int[] starts = integers(in, 1);
        int[] ends = integers(in, 2);
        int[] axes = integers(in, 3);
        int[] steps = integers(in, 4);
        for (int i = 0; i < starts.length; i++) {
          int axis = axes == null ? i : axes[i];
          x = Moves.slice(x, axis, starts[i], ends[i], steps == null ? 1 : steps[i]);
        }
      }
      case "Pad" -> {
        int[] pads = integers(in, 1);
        int[] axes = integers(in, 3);
        for (int i = 0, count = pads.length / 2; i < count; i++) {
          int axis = axes == null ? i : axes[i];
          x = Moves.pad(x, axis, pads[i], pads[count + i], step.text("mode"), in.get(2));
        }
      }
      case "Tile" -> {
        int[] times = integers(in, 1);
        for (int axis = 0; axis < times.length; axis++) {
          x = Term.concat(Collections.nCopies(times[axis], x), axis);
        }
      }
      case "Resize" -> {
        int[] sizes = integers(in, 2);
        int[] axes = integers(step, "axes");
        for (int i = 0; i < axes.length; i++) {
          int old = x.size(axes[i]);
          float scale = sizes == null ? (float) in.get(1).values()[i] : (float) sizes[i] / old;
          int size = sizes == null ? (int) (old * scale) : sizes[i];
          x = scale == 1 ? x : Moves.resize(x, axes[i], size, scale, step);
        }
      }
      default ->
          throw new UnsupportedOperationException(
              "the network needs the step " + step.op() + "; upgrade the tensor-interop jar");
    }
    return x;
  }

  private Term range(double start, double end, double step) {
    int count = (int) Math.max(Math.ceil((end - start) / step), 0);
    double[] values = IntStream.range(0, count).mapToDouble(i -> start + i * step).toArray();
    return Term.constant(graph, values, count);
  }

  private Term dropout(Term x, int[] sharedAxes, double share) {
    int[] sizes = x.shape().clone();
    Arrays.stream(sharedAxes).forEach(axis -> sizes[axis] = 1);
    Term factors = Term.placeholder(graph, "noise" + noises.size(), sizes);
    noises.add(new Noise(factors, share));
    return x.combine(factors, SDVariable::mul);
  }

  /** Unrolled, because SameDiff's recurrent operators have wrong gradients. */
  private List<Term> scan(Step step, List<Term> in, Map<String, Term> outer) {
    int count = step.outputs().size() - 1;
    List<List<Term>> sequences = in.stream().skip(count).map(Term::unstack).toList();
    List<Term> states = in.subList(0, count);
    Term[] results = new Term[sequences.get(0).size()];
    for (int i = 0; i < results.length; i++) {
      int time = step.integer("reverse", 0) == 1 ? results.length - 1 - i : i;
      List<Term> taken = new ArrayList<>(states);
      sequences.forEach(sequence -> taken.add(sequence.get(time)));
      List<Term> given = run(step.body(), taken, outer);
      states = given.subList(0, count);
      results[time] = Moves.unsqueeze(given.get(count), 0);
    }
    List<Term> outputs = new ArrayList<>(states);
    outputs.add(Term.concat(List.of(results), 0));
    return outputs;
  }

  private static void name(Map<String, Term> terms, List<String> names, List<Term> values) {
    IntStream.range(0, names.size()).forEach(i -> terms.put(names.get(i), values.get(i)));
  }

  /** Null for an input that is left out. */
  private static int[] integers(List<Term> in, int at) {
    return at < in.size() && in.get(at) != null ? in.get(at).integers() : null;
  }

  private static int[] integers(Step step, String option) {
    return Arrays.stream(step.numbers(option)).mapToInt(value -> (int) value).toArray();
  }
}
