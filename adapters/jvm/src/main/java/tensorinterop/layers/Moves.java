package tensorinterop.layers;

import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.function.IntUnaryOperator;
import java.util.stream.IntStream;
import tensorinterop.layers.Program.Step;

/** ONNX's operators that rearrange values, in the calls of {@link Term}. */
final class Moves {
  private Moves() {}

  /** A size of 0 is the one in that place, and -1 is what remains. */
  static Term reshape(Term x, int[] wanted) {
    int[] sizes = indices(wanted.length).map(i -> wanted[i] == 0 ? x.size(i) : wanted[i]).toArray();
    int rest = Term.count(x.shape()) / Math.abs(Term.count(sizes));
    return x.reshape(Arrays.stream(sizes).map(size -> size < 0 ? rest : size).toArray());
  }

  static Term flatten(Term x, int axis) {
    return reshape(x, new int[] {Term.count(Arrays.copyOf(x.shape(), axis)), -1});
  }

  static Term squeeze(Term x, int[] axes) {
    List<Integer> gone = Arrays.stream(axes).map(x::axis).boxed().toList();
    return x.reshape(indices(x.rank()).filter(a -> !gone.contains(a)).map(x::size).toArray());
  }

  static Term unsqueeze(Term x, int... axes) {
    List<Integer> sizes = new ArrayList<>(Arrays.stream(x.shape()).boxed().toList());
    int rank = x.rank() + axes.length;
    Arrays.stream(axes).map(a -> Math.floorMod(a, rank)).sorted().forEach(a -> sizes.add(a, 1));
    return x.reshape(sizes.stream().mapToInt(Integer::intValue).toArray());
  }

  static Term slice(Term x, int axis, long start, long end, int step) {
    int size = x.size(axis);
    int back = step < 0 ? 1 : 0;
    long from = Math.min(Math.max(start < 0 ? start + size : start, 0), size - back);
    long to = Math.min(Math.max(end < 0 ? end + size : end, -back), size - back);
    return x.slice(axis, (int) from, (int) Math.max(-Math.floorDiv(from - to, step), 0), step);
  }

  /** Without {@code sizes}, into equal parts of which the last may be shorter. */
  static List<Term> split(Term x, int axis, int count, int[] sizes) {
    List<Term> parts = new ArrayList<>();
    int even = (x.size(axis) + count - 1) / count;
    for (int i = 0, start = 0; i < count; i++) {
      int size = sizes == null ? Math.min(even, x.size(axis) - start) : sizes[i];
      parts.add(x.slice(axis, start, size, 1));
      start += size;
    }
    return parts;
  }

  /** Negative padding cuts cells off. */
  static Term pad(Term x, int axis, int before, int after, String mode, Term fill) {
    int start = Math.max(-before, 0);
    if (mode.equals("constant")) {
      return grow(x, axis, before, after, mode, fill)
          .slice(axis, start, x.size(axis) + before + after, 1);
    }
    Term rest = x.slice(axis, start, x.size(axis) - start + Math.min(after, 0), 1);
    return grow(rest, axis, before, after, mode, fill);
  }

  private static Term grow(Term x, int axis, int before, int after, String mode, Term fill) {
    int size = x.size(axis);
    if (before <= 0 && after <= 0) {
      return x;
    }
    if (mode.equals("constant")) {
      List<Term> parts = new ArrayList<>(List.of(x));
      if (before > 0) {
        parts.add(0, fill.expand(x.with(axis, before)));
      }
      if (after > 0) {
        parts.add(fill.expand(x.with(axis, after)));
      }
      return Term.concat(parts, axis);
    }
    IntUnaryOperator inside =
        switch (mode) {
          case "edge" -> i -> Math.min(Math.max(i, 0), size - 1);
          case "wrap" -> i -> Math.floorMod(i, size);
          default ->
              i -> size - 1 - Math.abs(Math.floorMod(i, Math.max(2 * size - 2, 1)) - size + 1);
        };
    IntStream cells = IntStream.range(-Math.max(before, 0), size + Math.max(after, 0));
    return x.take(axis, cells.map(inside).toArray());
  }

  /** Puts {@code step - 1} zeros between neighbours. */
  static Term spread(Term x, int axis, int step) {
    int size = x.size(axis);
    return x.mix(axis, x.table(size, (size - 1) * step + 1, (i, j) -> i * step == j ? 1 : 0));
  }

  static Term gather(Term x, Term indices, int axis) {
    int size = x.size(axis);
    int count = Term.count(indices.shape());
    Term taken;
    if (indices.literal() != null && count == 1) {
      taken = x.slice(axis, Math.floorMod(indices.integers()[0], size), 1, 1);
    } else {
      taken = x.mix(axis, oneHot(indices.reshape(count), size).swap(0, 1));
    }
    IntStream before = Arrays.stream(x.shape(), 0, axis);
    IntStream after = Arrays.stream(x.shape(), axis + 1, x.rank());
    IntStream through = IntStream.concat(before, Arrays.stream(indices.shape()));
    return taken.reshape(IntStream.concat(through, after).toArray());
  }

  /** On a new last axis. A negative index counts from the end. */
  static Term oneHot(Term indices, int depth) {
    Term negative = indices.test(indices.filled(0), (a, b) -> a.lt(b));
    Term places = indices.combine(negative, (a, b) -> a.add(b.mul(depth)));
    Term all = indices.table(1, depth, (row, i) -> i).reshape(depth);
    return unsqueeze(places, -1).test(all, (a, b) -> a.eq(b));
  }

  /** One axis, by the nearest cell or linearly. */
  static Term resize(Term x, int axis, int size, float scale, Step step) {
    int old = x.size(axis);
    double[] shares = new double[Term.count(old, size)];
    for (int i = 0; i < size; i++) {
      float place =
          switch (step.text("coordinate_transformation_mode")) {
            case "asymmetric" -> i / scale;
            case "align_corners" -> size == 1 ? 0 : i * (old - 1f) / (size - 1);
            case "pytorch_half_pixel" -> size == 1 ? 0 : (i + 0.5f) / scale - 0.5f;
            default -> (i + 0.5f) / scale - 0.5f;
          };
      double at = step.text("mode").equals("nearest") ? nearest(place, step) : place;
      at = Math.min(Math.max(at, 0), old - 1);
      shares[(int) at * size + i] += 1 - at % 1;
      shares[(int) Math.ceil(at) * size + i] += at % 1;
    }
    return x.mix(axis, Term.constant(x.graph(), shares, old, size));
  }

  private static double nearest(float place, Step step) {
    return switch (step.text("nearest_mode")) {
      case "floor" -> Math.floor(place);
      case "ceil" -> Math.ceil(place);
      case "round_prefer_ceil" -> Math.floor(place + 0.5);
      default -> Math.ceil(place - 0.5);
    };
  }

  private static IntStream indices(int count) {
    return IntStream.range(0, count);
  }
}
