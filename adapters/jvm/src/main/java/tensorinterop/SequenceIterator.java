package tensorinterop;

import java.io.IOException;
import java.io.UncheckedIOException;
import java.util.List;
import java.util.NoSuchElementException;
import org.nd4j.linalg.api.buffer.DataType;
import org.nd4j.linalg.api.ndarray.INDArray;
import org.nd4j.linalg.dataset.MultiDataSet;
import org.nd4j.linalg.dataset.api.iterator.DataSetIterator;

/**
 * Padded batches of sequences for {@code ComputationGraph.fit}, in the file's order.
 *
 * <p>The arrays are the tensors of a {@link SequenceBatch}, with the two changes that DL4J needs:
 * one number per sequence is [n, 1], and a mask that is stored as integers or booleans is float32.
 * A batch stays valid while anything refers to it or to a view of its arrays.
 */
@SuppressWarnings("serial")
public final class SequenceIterator extends BatchIterator {
  private final ArrowSequences sequences;
  private boolean timeFirst;

  /** The caller still closes {@code sequences}. */
  public SequenceIterator(ArrowSequences sequences, int batchSize) {
    super(batchSize);
    this.sequences = sequences;
  }

  /** Gives [n, time, size] from now on, as a network from Keras or PyTorch takes it. */
  public SequenceIterator timeFirst() {
    timeFirst = true;
    return this;
  }

  /** The same batches for {@code MultiLayerNetwork.fit}, which takes one input and one output. */
  public DataSetIterator asDataSetIterator() {
    List<Integer> inputs = sequences.featureSizes();
    List<Integer> outputs = sequences.labelSizes();
    if (inputs.size() != 1 || outputs.size() != 1) {
      throw new IllegalStateException(
          "a DataSet has one input and one output, but these sequences have %d and %d; fit a ComputationGraph on this iterator"
              .formatted(inputs.size(), outputs.size()));
    }
    return new SingleStreamIterator(this, inputs.get(0), outputs.get(0), null);
  }

  @Override
  public boolean hasNext() {
    return sequences.hasNext();
  }

  @Override
  public void reset() {
    sequences.reset();
  }

  @Override
  MultiDataSet read(int size) {
    if (!hasNext()) {
      throw new NoSuchElementException("the sequences have ended");
    }
    try {
      SequenceBatch batch = sequences.read(size);
      return new MultiDataSet(
          values(batch.features()),
          values(batch.labels()),
          masks(batch.features()),
          masks(batch.labels()));
    } catch (IOException e) {
      throw new UncheckedIOException(e.getMessage(), e);
    }
  }

  private INDArray[] values(List<SequenceBatch.Masked> streams) {
    return streams.stream().map(stream -> array(stream.values())).toArray(INDArray[]::new);
  }

  private INDArray[] masks(List<SequenceBatch.Masked> streams) {
    if (streams.stream().allMatch(stream -> stream.mask().isEmpty())) {
      return null;
    }
    return streams.stream()
        .map(
            stream ->
                stream
                    .mask()
                    .map(this::array)
                    .map(mask -> mask.isR() ? mask : mask.castTo(DataType.FLOAT))
                    .orElse(null))
        .toArray(INDArray[]::new);
  }

  private INDArray array(Tensor tensor) {
    long[] shape = tensor.shape().length == 1 ? new long[] {tensor.size(), 1} : tensor.shape();
    INDArray array = INDArrays.fill(pool.take(INDArrays.dataType(tensor), shape), tensor);
    return timeFirst && shape.length == 3 ? array.permute(0, 2, 1).dup('c') : array;
  }
}
