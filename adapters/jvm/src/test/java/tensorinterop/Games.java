package tensorinterop;

import java.io.IOException;
import java.nio.file.Path;
import java.util.List;
import java.util.Random;
import java.util.stream.IntStream;

/** Records whose values follow from their numbers, so that a test knows what a batch must hold. */
record Games(DType dtype, int planes, int side) {
  static final Encoding SQUARE = new Encoding("test", null, null, null, "dihedral", null);

  List<Column> columns() {
    return List.of(
        Column.of("planes", dtype, planes, side, side),
        Column.of("policy", DType.FLOAT32, side * side + 1),
        Column.of("outcome", DType.FLOAT32),
        Column.of("ply", DType.INT32),
        Column.of("owner", DType.INT8, side, side));
  }

  float[] planes(long record) {
    var random = new Random(record);
    var values = new float[planes * side * side];
    for (int i = 0; i < values.length; i++) {
      values[i] =
          switch (dtype) {
            case BOOL -> random.nextInt(2);
            case UINT8 -> random.nextInt(256);
            default -> random.nextFloat();
          };
    }
    return values;
  }

  float[] policy(long record) {
    var values = new float[side * side + 1];
    values[(int) (record % values.length)] = 1;
    return values;
  }

  /** Every third outcome is unknown. Each point of {@code owner} holds its own number. */
  Path write(Path path, int from, int to, RecordWriter.Option... options) throws IOException {
    int[] owner = IntStream.range(0, side * side).map(point -> point % 128).toArray();
    try (var writer = RecordWriter.create(path, columns(), SQUARE, options)) {
      for (int record = from; record < to; record++) {
        writer.add(planes(record), policy(record), record % 3 == 0 ? Float.NaN : 1, record, owner);
      }
      writer.finish();
    }
    return path;
  }
}
