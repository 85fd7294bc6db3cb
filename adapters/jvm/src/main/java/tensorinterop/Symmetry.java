package tensorinterop;

/** The eight symmetries of a square board. Their ordinals are those of {@code schemas/order.md}. */
public enum Symmetry {
  IDENTITY,
  ROT90,
  ROT180,
  ROT270,
  FLIP,
  FLIPROT90,
  FLIPROT180,
  FLIPROT270;

  /** Where each point goes, row by row, and then pass. Only the identity takes any board. */
  int[] targets(int height, int width) {
    int m = width - 1;
    var targets = new int[height * width + 1];
    for (int r = 0; r < height; r++) {
      for (int c = 0; c < width; c++) {
        int source =
            switch (this) {
              case IDENTITY -> r * width + c;
              case ROT90 -> c * width + m - r;
              case ROT180 -> (m - r) * width + m - c;
              case ROT270 -> (m - c) * width + r;
              case FLIP -> c * width + r;
              case FLIPROT90 -> (m - r) * width + c;
              case FLIPROT180 -> (m - c) * width + m - r;
              case FLIPROT270 -> r * width + m - c;
            };
        targets[source] = r * width + c;
      }
    }
    targets[height * width] = height * width;
    return targets;
  }
}
