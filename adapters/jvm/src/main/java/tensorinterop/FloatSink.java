package tensorinterop;

import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import java.nio.FloatBuffer;
import java.nio.IntBuffer;

/** Where planes go, one after another, as floats or as the bits of floats. */
final class FloatSink {
  private final FloatBuffer floats;
  private final IntBuffer sameMemory;
  private ByteBuffer scratch = ByteBuffer.allocate(0);

  /** Bits reach an array only by way of a second copy. */
  FloatSink(float[] array) {
    floats = FloatBuffer.wrap(array);
    sameMemory = null;
  }

  FloatSink(ByteBuffer memory) {
    floats = memory.order(ByteOrder.nativeOrder()).asFloatBuffer();
    sameMemory = memory.asIntBuffer();
  }

  void put(float[] values) {
    floats.put(values);
  }

  void putBits(int[] bits) {
    if (sameMemory != null) {
      sameMemory.put(floats.position(), bits);
      floats.position(floats.position() + bits.length);
      return;
    }
    if (scratch.capacity() != bits.length * Float.BYTES) {
      scratch = ByteBuffer.allocate(bits.length * Float.BYTES).order(ByteOrder.nativeOrder());
    }
    scratch.asIntBuffer().put(bits);
    floats.put(scratch.asFloatBuffer());
  }
}
