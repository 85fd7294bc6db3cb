package tensorinterop;

import java.util.List;
import java.util.stream.IntStream;

/** The shapes of planes and policy, and the symmetries that suit them: {@code schemas/order.md}. */
record Geometry(int planes, int height, int width, int moves) {
  /** Where each point and each move goes, and where each plane comes from. */
  record Permutation(int[] pointTargets, int[] moveTargets, int[] planeSources) {}

  int points() {
    return height * width;
  }

  boolean isSquareWithPass() {
    return height == width && moves == points() + 1;
  }

  private boolean isByPoint() {
    return moves == points() || moves == points() + 1;
  }

  /** Refuses symmetries that these shapes do not suit. */
  void requireFit(Encoding encoding) {
    String group = encoding.group();
    boolean byColumn = moves == width || moves == width + 1;
    String needs =
        switch (group) {
          case "dihedral" ->
              height == width && isByPoint()
                  ? null
                  : "planes [C,N,N] and a policy [N*N] or [N*N+1]";
          case "mirror", "half-turn" ->
              isByPoint() || byColumn ? null : "a policy by point or by column, and at most a pass";
          case "tables" ->
              areSound(encoding.tables())
                  ? null
                  : "1 to 255 tables that each permute the points, the moves and the planes";
          default -> null;
        };
    if (needs != null) {
      throw new IllegalArgumentException(
          "the symmetries \"%s\" need %s; found planes [%d,%d,%d] and a policy [%d]"
              .formatted(group, needs, planes, height, width, moves));
    }
  }

  private boolean areSound(List<Encoding.Table> tables) {
    return !tables.isEmpty() && tables.size() <= 255 && tables.stream().allMatch(this::isSound);
  }

  private boolean isSound(Encoding.Table table) {
    return permutes(table.points(), points())
        && permutes(table.moves(), moves)
        && (table.planes() == null || permutes(table.planes(), planes));
  }

  private static boolean permutes(List<Integer> sources, int count) {
    return sources.size() == count
        && sources.stream().filter(each -> each >= 0 && each < count).distinct().count() == count;
  }

  /** That of a number that holds in an encoding that fits. */
  Permutation permutation(Encoding encoding, int number) {
    if (number > 0 && encoding.group().equals("tables")) {
      Encoding.Table table = encoding.tables().get(number - 1);
      return new Permutation(
          inverse(array(table.points())),
          inverse(array(table.moves())),
          table.planes() == null ? identity(planes) : array(table.planes()));
    }
    Symmetry symmetry = Symmetry.values()[number];
    int[] points = symmetry.sources(height, width);
    int[] moveSources = identity(moves);
    if (number > 0) {
      int[] turned = isByPoint() ? points : symmetry.sources(1, width);
      System.arraycopy(turned, 0, moveSources, 0, turned.length);
    }
    return new Permutation(inverse(points), inverse(moveSources), identity(planes));
  }

  private static int[] identity(int count) {
    return IntStream.range(0, count).toArray();
  }

  private static int[] array(List<Integer> values) {
    return values.stream().mapToInt(value -> value).toArray();
  }

  private static int[] inverse(int[] sources) {
    var targets = new int[sources.length];
    for (int i = 0; i < sources.length; i++) {
      targets[sources[i]] = i;
    }
    return targets;
  }
}
