package tensorinterop.layers;

import java.util.Arrays;
import java.util.HashSet;
import java.util.List;
import java.util.Set;
import java.util.function.BinaryOperator;
import java.util.function.IntBinaryOperator;
import java.util.function.UnaryOperator;
import java.util.stream.IntStream;
import org.nd4j.autodiff.samediff.SDVariable;
import org.nd4j.autodiff.samediff.SameDiff;
import org.nd4j.linalg.api.buffer.DataType;
import org.nd4j.linalg.factory.Nd4j;

/**
 * A float32 variable of known shape, and the few SameDiff calls whose gradients can be trusted.
 *
 * @param variable has one axis where the shape has none
 * @param sources the placeholders that its gradient reaches
 * @param literal its values, if the program states them
 */
record Term(SDVariable variable, int[] shape, Set<String> sources, double[] literal) {

  static Term constant(SameDiff graph, double[] values, int... shape) {
    SDVariable variable =
        values.length == 0
            ? null
            : graph.constant(
                Nd4j.createFromArray(values).castTo(DataType.FLOAT).reshape(stored(shape)));
    return new Term(variable, shape, Set.of(), values);
  }

  static Term placeholder(SameDiff graph, String name, int... shape) {
    SDVariable variable = graph.placeHolder(name, DataType.FLOAT, stored(shape));
    return new Term(variable, shape, Set.of(name), null);
  }

  static long[] stored(int... shape) {
    return shape.length == 0 ? new long[] {1} : Arrays.stream(shape).asLongStream().toArray();
  }

  static int count(int... shape) {
    return Arrays.stream(shape).reduce(1, Math::multiplyExact);
  }

  static Term concat(List<Term> all, int axis) {
    List<Term> parts = all.stream().filter(part -> count(part.shape) > 0).toList();
    Term first = parts.get(0);
    if (parts.size() == 1) {
      return first;
    }
    int at = first.axis(axis);
    SDVariable[] variables = parts.stream().map(Term::variable).toArray(SDVariable[]::new);
    int size = parts.stream().mapToInt(part -> part.shape[at]).sum();
    SDVariable joined = first.graph().concat(at, variables);
    return new Term(joined, first.with(at, size), sources(parts), null);
  }

  SameDiff graph() {
    return variable.getSameDiff();
  }

  int rank() {
    return shape.length;
  }

  int axis(int axis) {
    return axis < 0 ? axis + rank() : axis;
  }

  int size(int axis) {
    return shape[axis(axis)];
  }

  /** Its shape, with another size on one axis. */
  int[] with(int axis, int size) {
    int[] changed = shape.clone();
    changed[axis(axis)] = size;
    return changed;
  }

  /** Only for a term that depends on no placeholder. */
  double[] values() {
    return literal != null ? literal : variable.eval().dup('c').reshape(-1).toDoubleVector();
  }

  int[] integers() {
    return Arrays.stream(values()).mapToInt(value -> (int) value).toArray();
  }

  Term filled(double value, int... sizes) {
    SDVariable full = graph().constant(Nd4j.valueArrayOf(stored(sizes), value, DataType.FLOAT));
    return new Term(full, sizes, Set.of(), null);
  }

  Term map(UnaryOperator<SDVariable> function) {
    return derived(function.apply(variable), shape);
  }

  /** For a function whose result is a truth value, and so passes no gradient. */
  Term test(Term other, BinaryOperator<SDVariable> function) {
    Term truth = combine(other, function);
    return new Term(truth.variable.castTo(DataType.FLOAT), truth.shape, Set.of(), null);
  }

  Term combine(Term other, BinaryOperator<SDVariable> function) {
    int rank = Math.max(rank(), other.rank());
    Term a = widened(rank);
    Term b = other.widened(rank);
    SDVariable result = function.apply(a.variable, b.variable);
    return new Term(result, broadcast(a.shape, b.shape), sources(List.of(a, b)), null);
  }

  Term expand(int... sizes) {
    return Arrays.equals(shape, sizes) ? this : combine(filled(0, sizes), SDVariable::add);
  }

  Term reshape(int... sizes) {
    if (count(sizes) != count(shape)) {
      throw new IllegalArgumentException(
          Arrays.toString(shape) + " cannot become " + Arrays.toString(sizes));
    }
    boolean same = Arrays.equals(stored(shape), stored(sizes));
    return new Term(same ? variable : variable.reshape(stored(sizes)), sizes, sources, literal);
  }

  Term permute(int... axes) {
    if (Arrays.equals(axes, IntStream.range(0, rank()).toArray())) {
      return this;
    }
    return derived(variable.permute(axes), Arrays.stream(axes).map(this::size).toArray());
  }

  Term swap(int first, int second) {
    int[] axes = IntStream.range(0, rank()).toArray();
    axes[axis(first)] = axis(second);
    axes[axis(second)] = axis(first);
    return permute(axes);
  }

  /** {@code length} cells of one axis. */
  Term slice(int axis, int start, int length, int step) {
    if (length == 0) {
      return new Term(null, with(axis, 0), Set.of(), new double[0]);
    }
    if (step < 0) {
      return take(axis, IntStream.range(0, length).map(i -> start + i * step).toArray());
    }
    if (length == size(axis)) {
      return this;
    }
    long[] starts = new long[rank()];
    long[] ends = stored(with(axis, start + (length - 1) * step + 1));
    long[] steps = new long[rank()];
    Arrays.fill(steps, 1);
    starts[axis(axis)] = start;
    steps[axis(axis)] = step;
    return derived(graph().stridedSlice(variable, starts, ends, steps), with(axis, length));
  }

  /** Each cell of the first axis, without that axis. */
  List<Term> unstack() {
    int[] item = Arrays.copyOfRange(shape, 1, rank());
    SDVariable[] parts =
        shape[0] == 1 ? new SDVariable[] {variable} : graph().split(variable, shape[0], 0);
    return Arrays.stream(parts).map(part -> derived(part, with(0, 1)).reshape(item)).toList();
  }

  /** A product with ones and zeros, because SameDiff's own gather has a wrong gradient. */
  Term take(int axis, int[] cells) {
    return mix(axis, table(size(axis), cells.length, (from, to) -> cells[to] == from ? 1 : 0));
  }

  /** The product of one axis with a matrix. */
  Term mix(int axis, Term matrix) {
    return swap(axis, -1).matmul(matrix).swap(axis, -1);
  }

  Term table(int rows, int columns, IntBinaryOperator cell) {
    IntStream cells = IntStream.range(0, count(rows, columns));
    double[] values = cells.mapToDouble(i -> cell.applyAsInt(i / columns, i % columns)).toArray();
    return constant(graph(), values, rows, columns);
  }

  /** As in NumPy. SameDiff itself multiplies only operands of equal leading axes. */
  Term matmul(Term other) {
    if (other.rank() == 1) {
      return matmul(other.reshape(other.size(0), 1)).reshape(Arrays.copyOf(shape, rank() - 1));
    }
    int inner = size(-1);
    int columns = other.size(-1);
    if (other.rank() == 2) {
      return reshape(count(shape) / inner, inner).times(other).reshape(with(-1, columns));
    }
    if (rank() == 1) {
      return other.swap(-1, -2).matmul(this);
    }
    int rank = Math.max(rank(), other.rank());
    int[] sizes = broadcast(widened(rank).with(-1, 1), other.widened(rank).with(-2, 1));
    return stacked(sizes).times(other.stacked(sizes)).reshape(sizes);
  }

  /** Keeps the axes, with size 1. {@code function} reduces the last axis of a matrix. */
  Term reduce(int[] axes, UnaryOperator<SDVariable> function) {
    int[] gone = Arrays.stream(axes).map(this::axis).sorted().toArray();
    IntStream kept = IntStream.range(0, rank()).filter(a -> Arrays.binarySearch(gone, a) < 0);
    int[] sizes = shape.clone();
    Arrays.stream(gone).forEach(axis -> sizes[axis] = 1);
    if (Arrays.equals(sizes, shape)) {
      return this; // ND4J fails on a reduction of single values.
    }
    Term rows =
        permute(IntStream.concat(kept, Arrays.stream(gone)).toArray())
            .reshape(count(sizes), count(shape) / count(sizes));
    return derived(function.apply(rows.variable), count(sizes), 1).reshape(sizes);
  }

  private Term stacked(int[] product) {
    int[] sizes = product.clone();
    System.arraycopy(shape, rank() - 2, sizes, sizes.length - 2, 2);
    return expand(sizes).reshape(1, count(sizes) / size(-2) / size(-1), size(-2), size(-1));
  }

  private Term times(Term other) {
    SDVariable product = graph().mmul(variable, other.variable);
    return new Term(product, with(-1, other.size(-1)), sources(List.of(this, other)), null);
  }

  private Term widened(int rank) {
    int extra = rank - rank();
    return reshape(IntStream.range(0, rank).map(i -> i < extra ? 1 : shape[i - extra]).toArray());
  }

  private Term derived(SDVariable result, int... sizes) {
    return new Term(result, sizes, sources, null);
  }

  private static int[] broadcast(int[] a, int[] b) {
    return IntStream.range(0, a.length).map(i -> Math.max(a[i], b[i])).toArray();
  }

  private static Set<String> sources(List<Term> terms) {
    Set<String> all = new HashSet<>();
    terms.forEach(term -> all.addAll(term.sources));
    return all;
  }
}
