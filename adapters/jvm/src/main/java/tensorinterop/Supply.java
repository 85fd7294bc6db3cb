package tensorinterop;

import java.io.IOException;
import java.nio.file.Path;
import java.util.Optional;
import java.util.function.Function;

/**
 * The rows that an epoch draws from, and the feed that holds some of them.
 *
 * @param view which records they are if a replay buffer is followed, and otherwise null
 */
record Supply(Store store, Feed feed, BufferView view) {
  /** Looks at a replay buffer anew for each epoch. */
  record Follower(Path folder, long records, int worldSize, Function<Store, Feed> feeds) {
    Supply newest() throws IOException {
      var store = new Store();
      BufferView view = ReplayBuffer.newest(folder, records, store);
      long least = worldSize > 1 ? records : 1;
      if (view.records() < least) {
        store.close();
        throw new IOException(
            "%s: it has %d records, and an epoch needs %d; wait for its writers"
                .formatted(folder, view.records(), least));
      }
      return new Supply(store, feeds.apply(store), view);
    }

    /** Nothing if some of its records were retired. */
    Optional<Supply> of(BufferView view) throws IOException {
      var store = new Store();
      return ReplayBuffer.resume(folder, view, store)
          ? Optional.of(new Supply(store, feeds.apply(store), view))
          : Optional.empty();
    }
  }
}
