package tensorinterop;

import java.util.List;
import org.nd4j.linalg.api.ndarray.INDArray;
import org.nd4j.linalg.dataset.DataSet;
import org.nd4j.linalg.dataset.MultiDataSet;
import org.nd4j.linalg.dataset.api.DataSetPreProcessor;
import org.nd4j.linalg.dataset.api.iterator.DataSetIterator;

/** Batches of one input and at most one target, as {@code MultiLayerNetwork.fit} takes them. */
@SuppressWarnings("serial")
final class SingleStreamIterator implements DataSetIterator {
  private final BatchIterator batches;
  private final int inputs;
  private final int outputs;
  private final List<String> classes;
  private DataSetPreProcessor preProcessor;

  /** If {@code classes} is null, evaluation numbers them. */
  SingleStreamIterator(BatchIterator batches, int inputs, int outputs, List<String> classes) {
    this.batches = batches;
    this.inputs = inputs;
    this.outputs = outputs;
    this.classes = classes;
  }

  @Override
  public boolean hasNext() {
    return batches.hasNext();
  }

  @Override
  public DataSet next() {
    return next(batch());
  }

  @Override
  public DataSet next(int size) {
    MultiDataSet all = batches.next(size);
    var batch =
        new DataSet(
            first(all.getFeatures()),
            first(all.getLabels()),
            first(all.getFeaturesMaskArrays()),
            first(all.getLabelsMaskArrays()));
    if (preProcessor != null) {
      preProcessor.preProcess(batch);
    }
    return batch;
  }

  private static INDArray first(INDArray[] arrays) {
    return arrays == null || arrays.length == 0 ? null : arrays[0];
  }

  @Override
  public int inputColumns() {
    return inputs;
  }

  @Override
  public int totalOutcomes() {
    return outputs;
  }

  @Override
  public List<String> getLabels() {
    return classes;
  }

  @Override
  public int batch() {
    return batches.batchSize();
  }

  @Override
  public void reset() {
    batches.reset();
  }

  @Override
  public boolean resetSupported() {
    return batches.resetSupported();
  }

  @Override
  public boolean asyncSupported() {
    return batches.asyncSupported();
  }

  @Override
  public void setPreProcessor(DataSetPreProcessor preProcessor) {
    this.preProcessor = preProcessor;
  }

  @Override
  public DataSetPreProcessor getPreProcessor() {
    return preProcessor;
  }
}
