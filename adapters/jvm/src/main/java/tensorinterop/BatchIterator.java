package tensorinterop;

import org.nd4j.linalg.dataset.MultiDataSet;
import org.nd4j.linalg.dataset.api.MultiDataSetPreProcessor;
import org.nd4j.linalg.dataset.api.iterator.MultiDataSetIterator;

/** What the iterators for DL4J share: a pre-processor, and where their arrays live. */
@SuppressWarnings("serial") // DL4J's interface is Serializable, but an open file is not.
abstract class BatchIterator implements MultiDataSetIterator {
  final ArrayPool pool = new ArrayPool();
  private final int batchSize;
  private MultiDataSetPreProcessor preProcessor;

  BatchIterator(int batchSize) {
    this.batchSize = requirePositive(batchSize);
  }

  /** The next batch, of at most this size. */
  abstract MultiDataSet read(int size);

  int batchSize() {
    return batchSize;
  }

  @Override
  public MultiDataSet next() {
    return next(batchSize);
  }

  @Override
  public MultiDataSet next(int size) {
    MultiDataSet batch = read(requirePositive(size));
    if (preProcessor != null) {
      preProcessor.preProcess(batch);
    }
    return batch;
  }

  @Override
  public void setPreProcessor(MultiDataSetPreProcessor preProcessor) {
    this.preProcessor = preProcessor;
  }

  @Override
  public MultiDataSetPreProcessor getPreProcessor() {
    return preProcessor;
  }

  @Override
  public boolean resetSupported() {
    return true;
  }

  /** False, because {@code fit} waits for ever when its prefetching thread meets a damaged file. */
  @Override
  public boolean asyncSupported() {
    return false;
  }

  private static int requirePositive(int size) {
    if (size < 1) {
      throw new IllegalArgumentException("a batch's size must be at least 1, not " + size);
    }
    return size;
  }
}
