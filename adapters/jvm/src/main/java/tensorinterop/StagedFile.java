package tensorinterop;

import java.io.Closeable;
import java.io.IOException;
import java.nio.channels.FileChannel;
import java.nio.file.FileAlreadyExistsException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.StandardCopyOption;
import java.nio.file.StandardOpenOption;
import java.util.UUID;

/** A file that is written beside its target, and takes its name only when it is complete. */
final class StagedFile implements Closeable {
  private final Path target;
  private final Path partial;
  private final boolean overwrite;
  private final FileChannel channel;

  StagedFile(Path target, boolean overwrite) throws IOException {
    if (Files.isDirectory(target) || !overwrite && Files.exists(target)) {
      String way = Files.isDirectory(target) ? "it is a folder" : "it exists; ask to overwrite it";
      throw new FileAlreadyExistsException(target.toString(), null, way);
    }
    this.target = target;
    this.overwrite = overwrite;
    Path folder = target.toAbsolutePath().getParent();
    if (!Files.isDirectory(folder)) {
      Files.createDirectories(folder);
    }
    partial = folder.resolve("." + UUID.randomUUID() + ".partial");
    channel = FileChannel.open(partial, StandardOpenOption.CREATE_NEW, StandardOpenOption.WRITE);
  }

  FileChannel channel() {
    return channel;
  }

  void commit() throws IOException {
    if (Files.exists(target)) {
      channel.force(true); // Or a crash after the rename could leave neither file's bytes.
    }
    channel.close();
    if (overwrite) {
      Files.move(partial, target, StandardCopyOption.ATOMIC_MOVE);
    } else {
      Files.move(partial, target);
    }
  }

  /** Syncs it, and gives it its name unless another file has taken that meanwhile. */
  void commitIfAbsent() throws IOException {
    channel.force(true);
    channel.close();
    try {
      link();
    } catch (FileAlreadyExistsException e) {
      Files.delete(partial);
    }
  }

  private void link() throws IOException {
    try {
      Files.createLink(target, partial);
    } catch (UnsupportedOperationException | IOException e) {
      Files.move(partial, target); // There are no hard links here, or the name is taken.
    }
  }

  /** Discards what was not committed. */
  @Override
  public void close() throws IOException {
    try {
      channel.close();
    } finally {
      Files.deleteIfExists(partial);
    }
  }
}
