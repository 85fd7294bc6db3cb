package tensorinterop;

import java.nio.channels.ReadableByteChannel;

/** A file to read at any position, also in a thread that gets interrupted. */
interface SeekableFile extends ReadableByteChannel {
  /** As it was when the file was opened. */
  long size();

  SeekableFile position(long position);
}
