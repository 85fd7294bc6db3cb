package tensorinterop;

import java.io.IOException;

/** What differs between the kinds in a loader: how a window is held, and how a batch is made. */
interface Feed {
  Window<?> window();

  /** The steps of a sequence that the window holds. */
  default int length(long row) {
    return 0;
  }

  /** The batch of so many rows from a position in the epoch's share. */
  ExampleBatch examples(Epoch epoch, long position, int rows) throws IOException;
}
