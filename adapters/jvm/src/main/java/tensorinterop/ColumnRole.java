package tensorinterop;

import java.util.Collections;
import java.util.List;
import java.util.Locale;
import java.util.Optional;
import java.util.Set;
import java.util.stream.Stream;

/** How an extra column turns with the board: {@code schemas/order.md}. */
enum ColumnRole {
  BOARD,
  POLICY,
  MOVE,
  POINT,
  FIXED;

  private static final Set<String> LIKE_THE_POLICY = Set.of("legal", "withheld_policy");
  private static final Set<String> COUNTERS =
      Set.of("game", "ply", "weight", "row_weight", "policy_weight", "value_weight");

  static ColumnRole parse(String role, String column) {
    return Stream.of(values())
        .filter(each -> each.toString().equals(role))
        .findAny()
        .orElseThrow(
            () ->
                new IllegalArgumentException(
                    "the role of %s is \"%s\"; expected one of %s"
                        .formatted(column, role, List.of(values()))));
  }

  /** The role that someone has stated, which must suit the column. */
  static ColumnRole stated(String name, Column column, Geometry geometry) {
    ColumnRole role = parse(name, column.name());
    if (!role.suits(column, geometry)) {
      String needs =
          role.renumbers()
              ? "integers in a type that holds " + (role.count(geometry) - 1)
              : "a shape that starts or ends with one of " + role.forms(geometry);
      throw new IllegalArgumentException(
          "the role %s needs %s, found %s; correct the column or its role"
              .formatted(role, needs, column));
    }
    return role;
  }

  /** Nothing if nothing says, and the column could be a board or a move. */
  static Optional<ColumnRole> of(Column column, Encoding encoding, Geometry geometry) {
    String name = column.name();
    List<Integer> shape = column.shape();
    if (encoding.columns().containsKey(name)) {
      return Optional.of(stated(encoding.columns().get(name), column, geometry));
    }
    ColumnRole usual = BuiltInEncodings.role(encoding.name(), name);
    if (usual != null && usual.suits(column, geometry)) {
      return Optional.of(usual);
    }
    if (LIKE_THE_POLICY.contains(name) && shape.equals(List.of(geometry.moves()))) {
      return Optional.of(POLICY);
    }
    if (COUNTERS.contains(name) && column.isScalar()) {
      return Optional.of(FIXED);
    }
    if (geometry.isSquareWithPass() && encoding.group().equals("dihedral")) {
      for (ColumnRole role : List.of(POLICY, BOARD)) {
        if (endsWith(shape, role.forms(geometry).get(0))) {
          return Optional.of(role);
        }
      }
    }
    boolean couldTurn =
        !column.isScalar()
            && (column.size() % geometry.points() == 0 || shape.contains(geometry.moves()));
    return couldTurn || column.dtype().isInteger() ? Optional.empty() : Optional.of(FIXED);
  }

  /** Whether the values change, rather than their places. */
  boolean renumbers() {
    return this == MOVE || this == POINT;
  }

  boolean followsPoints() {
    return this == BOARD || this == POINT;
  }

  private int count(Geometry geometry) {
    return followsPoints() ? geometry.points() : geometry.moves();
  }

  private boolean suits(Column column, Geometry geometry) {
    if (!renumbers()) {
      return this == FIXED || stride(column, geometry) > 0;
    }
    int bits = column.dtype().bits() - (column.dtype().isSigned() ? 1 : 0);
    return column.dtype().isInteger() && count(geometry) <= Math.scalb(1.0, bits);
  }

  /** How many values lie after the axes that turn, or 0 if the column has no such axes. */
  int stride(Column column, Geometry geometry) {
    List<Integer> shape = column.shape();
    if (forms(geometry).stream().anyMatch(form -> endsWith(shape, form))) {
      return 1;
    }
    boolean leads =
        forms(geometry).stream().anyMatch(form -> Collections.indexOfSubList(shape, form) == 0);
    return leads ? column.size() / count(geometry) : 0;
  }

  private List<List<Integer>> forms(Geometry geometry) {
    return followsPoints()
        ? List.of(List.of(geometry.height(), geometry.width()), List.of(geometry.points()))
        : List.of(List.of(geometry.moves()));
  }

  private static boolean endsWith(List<Integer> shape, List<Integer> axes) {
    return shape.subList(Math.max(0, shape.size() - axes.size()), shape.size()).equals(axes);
  }

  @Override
  public String toString() {
    return name().toLowerCase(Locale.ROOT);
  }
}
