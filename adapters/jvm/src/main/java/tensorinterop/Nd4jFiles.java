package tensorinterop;

import java.io.BufferedInputStream;
import java.io.BufferedOutputStream;
import java.io.DataInputStream;
import java.io.DataOutputStream;
import java.io.IOException;
import java.io.InputStream;
import java.nio.channels.Channels;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.Collection;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.function.Function;
import java.util.stream.Stream;
import org.nd4j.linalg.api.ndarray.INDArray;
import org.nd4j.linalg.dataset.DataSet;
import org.nd4j.linalg.dataset.MultiDataSet;
import org.nd4j.linalg.factory.Nd4j;

/** Files in ND4J's own formats, read and written by ND4J itself, for {@link Tasks}. */
final class Nd4jFiles {
  private Nd4jFiles() {}

  /** Arrays that follow one another, named by their numbers. */
  static Map<String, Tensor> readArrays(Path path) throws IOException {
    var tensors = new LinkedHashMap<String, Tensor>();
    try (var in = new DataInputStream(new BufferedInputStream(Files.newInputStream(path)))) {
      while (peek(in) >= 0) {
        try (INDArray array = Nd4j.read(in)) {
          tensors.put(String.valueOf(tensors.size()), INDArrays.toTensor(array));
        }
      }
    }
    return tensors;
  }

  static void writeArrays(Path path, Collection<Tensor> tensors) throws IOException {
    try (var file = new StagedFile(path, true)) {
      var out =
          new DataOutputStream(new BufferedOutputStream(Channels.newOutputStream(file.channel())));
      for (Tensor tensor : tensors) {
        try (INDArray array = INDArrays.fromTensor(tensor)) {
          Nd4j.write(array, out);
        }
      }
      out.flush();
      file.commit();
    }
  }

  /** What {@code use} makes of each batch of an export, whose tensors are named like columns. */
  static <T> List<T> loadBatches(Path folder, Function<Map<String, Tensor>, T> use)
      throws IOException {
    var results = new ArrayList<T>();
    try (Stream<Path> files = Files.list(folder)) {
      for (Path file :
          files
              .filter(each -> each.getFileName().toString().matches("batch-[0-9]+\\.bin"))
              .sorted()
              .toList()) {
        var batch = load(file);
        var tensors = new LinkedHashMap<String, Tensor>();
        name("features_", batch.getFeatures(), tensors);
        name("labels_", batch.getLabels(), tensors);
        name("features_masks_", batch.getFeaturesMaskArrays(), tensors);
        name("labels_masks_", batch.getLabelsMaskArrays(), tensors);
        MultiDataSets.release(batch);
        results.add(use.apply(tensors));
      }
    }
    return results;
  }

  private static org.nd4j.linalg.dataset.api.MultiDataSet load(Path file) throws IOException {
    try (var in = new BufferedInputStream(Files.newInputStream(file))) {
      if (peek(in) == 0) {
        var batch = new MultiDataSet();
        batch.load(in);
        return batch;
      }
      var batch = new DataSet();
      batch.load(in);
      return batch.toMultiDataSet();
    } catch (RuntimeException e) {
      throw new IOException(file + ": " + e, e);
    }
  }

  private static void name(String prefix, INDArray[] arrays, Map<String, Tensor> into) {
    for (int i = 0; arrays != null && i < arrays.length; i++) {
      if (arrays[i] != null) {
        into.put(prefix + i, INDArrays.toTensor(arrays[i]));
      }
    }
  }

  private static int peek(InputStream in) throws IOException {
    in.mark(1);
    int next = in.read();
    in.reset();
    return next;
  }
}
