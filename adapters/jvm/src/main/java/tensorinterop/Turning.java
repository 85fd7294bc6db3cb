package tensorinterop;

import java.util.ArrayList;
import java.util.Collections;
import java.util.List;
import java.util.Map;
import java.util.stream.IntStream;

/** The symmetries that a loader draws from, and what they do to its extra columns. */
final class Turning {
  private static final List<Symmetry> NAMED = List.of(Symmetry.values());

  private record Extra(Column column, ColumnRole role, int stride) {}

  private final Geometry geometry;
  private final boolean hasTables;
  private final Geometry.Permutation[] permutations;
  private final List<Extra> extras = new ArrayList<>();

  /**
   * @param allowed ascending numbers
   * @param roles those that the caller gives
   * @throws IllegalArgumentException if they do not hold, or a column cannot be turned
   */
  Turning(Layout layout, List<Integer> allowed, List<Column> columns, Map<String, String> roles) {
    Encoding encoding = layout.encoding();
    geometry = layout.geometry();
    hasTables = encoding.group().equals("tables");
    boolean turns = !allowed.equals(List.of(0));
    if (turns) {
      requireHolding(encoding, allowed);
    }
    permutations = new Geometry.Permutation[Collections.max(allowed) + 1];
    allowed.forEach(number -> permutations[number] = geometry.permutation(encoding, number));
    for (Column column : columns) {
      ColumnRole role =
          roles.containsKey(column.name())
              ? ColumnRole.stated(roles.get(column.name()), column, geometry)
              : turns ? roleOf(column, encoding) : ColumnRole.FIXED;
      extras.add(new Extra(column, role, role.stride(column, geometry)));
    }
  }

  static Turning none(Layout layout) {
    return new Turning(layout, List.of(0), List.of(), Map.of());
  }

  private void requireHolding(Encoding encoding, List<Integer> allowed) {
    try {
      geometry.requireFit(encoding);
    } catch (IllegalArgumentException e) {
      throw new IllegalArgumentException(e.getMessage() + "; call symmetries(false)", e);
    }
    if (!encoding.holding().containsAll(allowed)) {
      throw new IllegalArgumentException(
          "the symmetries %s do not hold in the %s encoding, which has %s; call symmetries(false)"
              .formatted(allowed, encoding, encoding.holding()));
    }
  }

  private ColumnRole roleOf(Column column, Encoding encoding) {
    return ColumnRole.of(column, encoding, geometry)
        .orElseThrow(
            () ->
                new IllegalArgumentException(
                    ("%s could be a board or a move, and nothing says how it turns; give it one of"
                            + " the roles %s with columns(Map.of(\"%s\", ROLE)), or call"
                            + " symmetries(false)")
                        .formatted(column, List.of(ColumnRole.values()), column.name())));
  }

  Geometry geometry() {
    return geometry;
  }

  Geometry.Permutation permutation(int symmetry) {
    return permutations[symmetry];
  }

  List<Symmetry> named(int[] numbers) {
    return hasTables ? List.of() : IntStream.of(numbers).mapToObj(NAMED::get).toList();
  }

  /** A record's value in the extra column of this index, turned. The given one is not changed. */
  byte[] extra(int index, byte[] value, int symmetry) {
    Extra extra = extras.get(index);
    if (symmetry == 0 || value == null || extra.role == ColumnRole.FIXED) {
      return value;
    }
    Geometry.Permutation turn = permutations[symmetry];
    int[] to = extra.role.followsPoints() ? turn.pointTargets() : turn.moveTargets();
    return extra.role.renumbers() ? renumbered(extra, value, to) : moved(extra, value, to);
  }

  private static byte[] renumbered(Extra extra, byte[] value, int[] to) {
    DType dtype = extra.column.dtype();
    byte[] turned = value.clone();
    for (int i = 0, size = extra.column.size(); i < size; i++) {
      long number = dtype.integerAt(value, i);
      if (number >= 0 && number < to.length) {
        dtype.putInteger(turned, i, to[(int) number]);
      }
    }
    return turned;
  }

  private static byte[] moved(Extra extra, byte[] value, int[] to) {
    int width = extra.column.dtype().bits() / Byte.SIZE;
    var turned = new byte[value.length];
    for (int i = 0, size = extra.column.size(); i < size; i++) {
      int along = i / extra.stride % to.length;
      int target = i + (to[along] - along) * extra.stride;
      if (width == 0) {
        Bits.or(turned, target, Bits.get(value, i));
      } else {
        System.arraycopy(value, i * width, turned, target * width, width);
      }
    }
    return turned;
  }
}
