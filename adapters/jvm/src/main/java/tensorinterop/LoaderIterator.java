package tensorinterop;

/** The loops of a {@link Loader}, as DL4J asks for them. */
@SuppressWarnings("serial")
abstract class LoaderIterator extends BatchIterator {
  final Loader loader;
  private Loader.Loop loop;

  LoaderIterator(Loader loader) {
    super(loader.batchSize());
    this.loader = loader;
  }

  Loader.Loop loop() {
    if (loop == null || loop.isOutdated()) {
      loop = loader.loop();
    }
    return loop;
  }

  @Override
  public boolean hasNext() {
    return loop().hasNext();
  }

  /** Starts a new loop over the loader: the next epoch, unless no batch of this one was taken. */
  @Override
  public void reset() {
    loop = null;
  }
}
