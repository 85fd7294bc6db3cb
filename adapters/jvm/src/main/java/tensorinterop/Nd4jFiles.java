package tensorinterop;

import java.io.BufferedInputStream;
import java.io.BufferedOutputStream;
import java.io.ByteArrayInputStream;
import java.io.DataInputStream;
import java.io.DataOutputStream;
import java.io.EOFException;
import java.io.IOException;
import java.io.InputStream;
import java.io.RandomAccessFile;
import java.io.SequenceInputStream;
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
import org.nd4j.shade.guava.io.ByteStreams;

/**
 * Files in ND4J's own formats, read and written by ND4J itself. It is shown only arrays that {@link
 * Nd4jHeaders} has checked, and never the metadata after them, which it would deserialise.
 */
final class Nd4jFiles {
  /** The flags in a DataSet's first byte that each stand for a stored array. */
  private static final int STORED_ARRAYS = 0b11011;

  private static final int LABELS_ARE_FEATURES = 0b100;

  private interface Parser<T> {
    T parse(RandomAccessFile file) throws IOException;
  }

  private Nd4jFiles() {}

  /** Arrays that follow one another, named by their numbers. */
  static Map<String, Tensor> readArrays(Path path) throws IOException {
    return parse(path, Nd4jFiles::arrays);
  }

  static MultiDataSet loadMultiDataSet(Path path) throws IOException {
    return parse(path, Nd4jFiles::multiDataSet);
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
        var batch = parse(file, Nd4jFiles::anyDataSet);
        Map<String, Tensor> tensors = tensors(batch);
        MultiDataSets.release(batch);
        results.add(use.apply(tensors));
      }
    }
    return results;
  }

  /** Under the names {@code features_0}, {@code labels_masks_1} and so on. */
  static Map<String, Tensor> tensors(org.nd4j.linalg.dataset.api.MultiDataSet batch) {
    var tensors = new LinkedHashMap<String, Tensor>();
    name("features_", batch.getFeatures(), tensors);
    name("labels_", batch.getLabels(), tensors);
    name("features_masks_", batch.getFeaturesMaskArrays(), tensors);
    name("labels_masks_", batch.getLabelsMaskArrays(), tensors);
    return tensors;
  }

  private static <T> T parse(Path path, Parser<T> parser) throws IOException {
    var file = new RandomAccessFile(path.toFile(), "r");
    try (file) {
      return parser.parse(file);
    } catch (IOException | RuntimeException e) {
      String cause = e instanceof EOFException ? "it is cut short" : e.getMessage();
      throw new IOException(path + ": not a whole ND4J file: " + cause, e);
    }
  }

  private static Map<String, Tensor> arrays(RandomAccessFile file) throws IOException {
    int count = 0;
    for (; file.getFilePointer() < file.length(); count++) {
      Nd4jHeaders.skipArray(file);
    }
    var in = new DataInputStream(new BufferedInputStream(checkedFrom(0, file)));
    var tensors = new LinkedHashMap<String, Tensor>();
    for (int i = 0; i < count; i++) {
      try (INDArray array = Nd4j.read(in)) {
        tensors.put(String.valueOf(i), INDArrays.toTensor(array));
      }
    }
    return tensors;
  }

  private static MultiDataSet multiDataSet(RandomAccessFile file) throws IOException {
    long arrays = 0;
    for (int group = 0; group < 4; group++) {
      arrays += Integer.toUnsignedLong(file.readInt());
    }
    skipArrays(arrays, file);
    var batch = new MultiDataSet();
    batch.load(checkedFrom(0, file));
    return batch;
  }

  private static org.nd4j.linalg.dataset.api.MultiDataSet anyDataSet(RandomAccessFile file)
      throws IOException {
    byte flags = file.readByte();
    if (flags == 0) {
      file.seek(0);
      return multiDataSet(file);
    }
    skipArrays(Integer.bitCount(flags & STORED_ARRAYS), file);
    byte[] withoutMetadata = {(byte) (flags & (STORED_ARRAYS | LABELS_ARE_FEATURES))};
    var batch = new DataSet();
    batch.load(
        new SequenceInputStream(new ByteArrayInputStream(withoutMetadata), checkedFrom(1, file)));
    return batch.toMultiDataSet();
  }

  private static void skipArrays(long count, RandomAccessFile file) throws IOException {
    for (long i = 0; i < count; i++) {
      Nd4jHeaders.skipArray(file);
    }
  }

  /** The bytes from {@code start} to where the check has come. */
  private static InputStream checkedFrom(long start, RandomAccessFile file) throws IOException {
    long end = file.getFilePointer();
    file.seek(start);
    return ByteStreams.limit(Channels.newInputStream(file.getChannel()), end - start);
  }

  private static void name(String prefix, INDArray[] arrays, Map<String, Tensor> into) {
    for (int i = 0; arrays != null && i < arrays.length; i++) {
      if (arrays[i] != null) {
        into.put(prefix + i, INDArrays.toTensor(arrays[i]));
      }
    }
  }
}
