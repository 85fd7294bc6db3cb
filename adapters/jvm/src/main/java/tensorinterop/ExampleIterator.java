package tensorinterop;

import java.nio.FloatBuffer;
import java.util.Arrays;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.function.UnaryOperator;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.nd4j.linalg.api.ndarray.INDArray;
import org.nd4j.linalg.dataset.MultiDataSet;
import org.nd4j.linalg.dataset.api.iterator.DataSetIterator;
import org.nd4j.linalg.factory.Nd4j;

/**
 * A {@link Loader}'s inputs and targets for DL4J, whatever its kind of data.
 *
 * <pre>{@code
 * graph.fit(new ExampleIterator(loader), 10); // A ComputationGraph.
 * net.fit(new ExampleIterator(loader).asDataSetIterator(), 10); // A MultiLayerNetwork.
 * }</pre>
 *
 * <p>A target with classes is one-hot, and any other scalar is [n, 1]. If one target has a mask all
 * have, and likewise the inputs. DL4J's softmax refuses a mask of shape [1, 1], so a batch of one
 * row loses such masks if they are 1, and otherwise gets a second row that is wholly masked.
 *
 * <p>A batch stays valid while anything refers to it or to a view of its arrays.
 */
@SuppressWarnings("serial")
public final class ExampleIterator extends LoaderIterator {
  private boolean timeFirst;

  /** The caller still closes the loader. */
  public ExampleIterator(Loader loader) {
    super(loader);
  }

  /** Gives sequences as [n, time, size] from now on, as a network from Keras or PyTorch takes. */
  public ExampleIterator timeFirst() {
    timeFirst = true;
    return this;
  }

  /**
   * The same batches for {@code MultiLayerNetwork.fit}, which takes one input and one target. Its
   * {@code getLabels()} are the names of that target's classes.
   */
  public DataSetIterator asDataSetIterator() {
    Roles roles = loader.roles();
    if (roles.inputs().size() != 1 || roles.targets().size() > 1) {
      throw new IllegalStateException(
          ("a DataSet has one input and one target, but there are %s and %s; choose with inputs"
                  + " and targets, or fit a ComputationGraph on this iterator")
              .formatted(roles.inputs(), roles.targets()));
    }
    Optional<String> target = roles.targets().stream().findAny();
    List<String> classes = target.map(roles.classes()::get).orElse(null);
    int outputs = classes == null ? target.map(this::size).orElse(0) : classes.size();
    return new SingleStreamIterator(this, size(roles.inputs().get(0)), outputs, classes);
  }

  private int size(String column) {
    return loader.layout().column(column).size();
  }

  @Override
  MultiDataSet read(int size) {
    return withoutLoneMasks(readAsSpecified(size));
  }

  /** As {@code schemas/examples.md} has it, also for a lone row. */
  MultiDataSet readAsSpecified(int size) {
    ExampleBatch batch = loop().next(size, Feed.class, Feed::examples);
    Map<String, List<String>> classes = loader.roles().classes();
    var targets = new LinkedHashMap<>(batch.targets());
    targets.replaceAll(
        (name, values) ->
            classes.containsKey(name) ? oneHot(values, classes.get(name).size()) : values);
    return new MultiDataSet(
        arrays(batch.inputs().values().stream()),
        arrays(targets.values().stream()),
        masks(batch.inputs(), batch.masks()),
        masks(targets, batch.masks()));
  }

  private static Tensor oneHot(Tensor numbers, int classes) {
    Tensor hot = Tensor.zeros(ElementType.FLOAT32, numbers.size(), classes);
    FloatBuffer out = hot.bytes().asFloatBuffer();
    for (int row = 0; row < numbers.size(); row++) {
      out.put(row * classes + (int) numbers.bits(row), 1);
    }
    return hot;
  }

  private INDArray[] masks(Map<String, Tensor> group, Map<String, Tensor> masks) {
    if (group.keySet().stream().noneMatch(masks::containsKey)) {
      return null;
    }
    return arrays(
        group.keySet().stream()
            .map(name -> masks.containsKey(name) ? masks.get(name) : ones(group.get(name))));
  }

  private static Tensor ones(Tensor masked) {
    long[] shape = masked.shape();
    long time = shape.length == 3 ? shape[2] : 1;
    var ones = new float[Math.toIntExact(shape[0] * time)];
    Arrays.fill(ones, 1);
    return Tensor.of(ones, shape[0], time);
  }

  private INDArray[] arrays(Stream<Tensor> tensors) {
    return tensors.map(this::array).toArray(INDArray[]::new);
  }

  private INDArray array(Tensor tensor) {
    long[] shape = tensor.shape().length == 1 ? new long[] {tensor.size(), 1} : tensor.shape();
    INDArray array = INDArrays.fill(pool.take(INDArrays.dataType(tensor), shape), tensor);
    boolean turns = timeFirst && shape.length == 3 && loader.layout() instanceof SequenceLayout;
    return turns ? array.permute(0, 2, 1).dup('c') : array;
  }

  private static MultiDataSet withoutLoneMasks(MultiDataSet data) {
    INDArray[] masks = data.getLabelsMaskArrays();
    if (masks == null || data.getFeatures(0).size(0) > 1) {
      return data;
    }
    int[] lone =
        IntStream.range(0, masks.length)
            .filter(i -> masks[i].length() == 1 && data.getLabels(i).length() > 1)
            .toArray();
    if (IntStream.of(lone).allMatch(i -> masks[i].getFloat(0) == 1)) {
      IntStream.of(lone).forEach(i -> masks[i] = null);
      return data;
    }
    // Repeating the inputs keeps batch normalisation's statistics.
    return new MultiDataSet(
        extended(data.getFeatures(), row -> row),
        extended(data.getLabels(), row -> row),
        extended(data.getFeaturesMaskArrays(), row -> row),
        extended(masks, Nd4j::zerosLike));
  }

  private static INDArray[] extended(INDArray[] rows, UnaryOperator<INDArray> second) {
    return rows == null
        ? null
        : Stream.of(rows)
            .map(row -> Nd4j.concat(0, row, second.apply(row)))
            .toArray(INDArray[]::new);
  }
}
