package tensorinterop;

import java.nio.FloatBuffer;
import java.util.List;

/** A {@link RecordBatch} whose large parts stay where they are, which may be in ND4J's memory. */
record RecordView(
    FloatBuffer planes,
    FloatBuffer policy,
    float[] outcome,
    float[] outcomeMask,
    List<ExtraColumn> extras) {

  static RecordView of(RecordBatch batch) {
    return new RecordView(
        FloatBuffer.wrap(batch.planes()),
        FloatBuffer.wrap(batch.policy()),
        batch.outcome(),
        batch.outcomeMask(),
        batch.extras());
  }

  int size() {
    return outcome.length;
  }

  RecordBatch copy(Encoding encoding) {
    return new RecordBatch(array(planes), array(policy), outcome, outcomeMask, extras, encoding);
  }

  static float[] array(FloatBuffer values) {
    var array = new float[values.limit()];
    values.get(0, array);
    return array;
  }
}
