package tensorinterop;

/** The eight named symmetries of a board. Their ordinals are those of {@code schemas/order.md}. */
public enum Symmetry {
  IDENTITY,
  ROT90,
  ROT180,
  ROT270,
  FLIP,
  FLIPROT90,
  FLIPROT180,
  FLIPROT270;

  /** Where each point comes from, row by row. Those that transpose need a square board. */
  int[] sources(int height, int width) {
    int h = height - 1;
    int w = width - 1;
    var sources = new int[height * width];
    for (int r = 0; r < height; r++) {
      for (int c = 0; c < width; c++) {
        sources[r * width + c] =
            switch (this) {
              case IDENTITY -> r * width + c;
              case ROT90 -> c * width + w - r;
              case ROT180 -> (h - r) * width + w - c;
              case ROT270 -> (h - c) * width + r;
              case FLIP -> c * width + r;
              case FLIPROT90 -> (h - r) * width + c;
              case FLIPROT180 -> (h - c) * width + w - r;
              case FLIPROT270 -> r * width + w - c;
            };
      }
    }
    return sources;
  }
}
