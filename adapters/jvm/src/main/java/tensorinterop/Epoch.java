package tensorinterop;

import java.io.IOException;

/** One pass over a rank's share of the rows, which keeps a feed's window where it is needed. */
final class Epoch {
  private final Order order;
  private final Feed feed;
  private Order.WindowRecords part;

  Epoch(Order order, Feed feed) {
    this.order = order;
    this.feed = feed;
  }

  Order order() {
    return order;
  }

  /** The number of the row at a position in the share. The window then holds it. */
  long rowAt(long position) throws IOException {
    if (part == null
        || position < part.start()
        || position >= part.start() + part.records().length) {
      Order.WindowRecords next = order.around(position);
      feed.window().load(next.blocks());
      order.bucket(next, feed::length);
      part = next;
    }
    feed.window().load(part.blocks());
    return part.records()[(int) (position - part.start())];
  }
}
