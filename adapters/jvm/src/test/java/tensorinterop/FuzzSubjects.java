package tensorinterop;

import java.io.IOException;
import java.io.UncheckedIOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.function.BiFunction;
import java.util.stream.Stream;
import org.apache.arrow.vector.compression.CompressionUtil.CodecType;

/** Each reader, with whole files to damage and the ways to damage them. */
final class FuzzSubjects {
  /** Reads everything, and gives what can be compared. */
  interface Reader {
    Object read() throws IOException;
  }

  /**
   * @param covered whether a checksum or a digest covers the values, which must then be right
   */
  record Seed(
      Path file,
      byte[] whole,
      BiFunction<Mutations, byte[], byte[]> damage,
      boolean covered,
      Reader reader) {}

  private interface PathReader {
    Object read(Path path) throws IOException;
  }

  private final Path folder;
  private final Map<String, List<Seed>> seeds = new LinkedHashMap<>();

  private FuzzSubjects(Path folder) {
    this.folder = folder;
  }

  /** The seeds of each reader, by its name. */
  static Map<String, List<Seed>> in(Path folder) throws IOException {
    var subjects = new FuzzSubjects(folder);
    subjects.addRecords();
    for (Path path : list("sequences", ".arrow")) {
      subjects.addArrow("sequences", Files.readAllBytes(path), FuzzSubjects::sequences);
    }
    for (Path path : list("examples", ".arrow")) {
      subjects.addArrow("examples", Files.readAllBytes(path), FuzzSubjects::examples);
    }
    subjects.addExport(Vectors.EXPORT);
    subjects.addExport(Vectors.FOLDER.resolve("exports/dl4j-known"));
    subjects.addNd4j();
    subjects.addSafetensors();
    return subjects.seeds;
  }

  private void addRecords() throws IOException {
    var files = new ArrayList<byte[]>();
    for (Path path : list("", ".arrow")) {
      files.add(Files.readAllBytes(path));
    }
    Path games = new Games(DType.BOOL, 2, 3).write(folder.resolve("games.arrow"), 0, 40);
    files.add(Files.readAllBytes(games));
    files.add(Crafted.recompressed(games, CodecType.LZ4_FRAME));
    for (byte[] file : files) {
      addArrow("records", file, path -> values(ArrowRecords.open(path)));
      addArrow("loader", file, FuzzSubjects::batches);
    }
  }

  private static List<String> examples(Path path) throws IOException {
    var hashes = new ArrayList<String>();
    try (Loader loader = Loader.builder(path).batchSize(4).open()) {
      for (ExampleBatch batch : loader.examples()) {
        Stream.of(batch.inputs(), batch.targets())
            .flatMap(tensors -> tensors.values().stream())
            .forEach(tensor -> hashes.add(Vectors.sha256(tensor.bytes())));
      }
    } catch (UncheckedIOException e) {
      throw e.getCause();
    }
    return hashes;
  }

  private void addArrow(String name, byte[] whole, PathReader reader) {
    boolean covered =
        Crafted.footer(whole).getSchema().getFields().stream()
            .anyMatch(field -> field.getName().equals(Checksums.COLUMN));
    add(name, whole, Mutations::bytes, covered, reader);
    add(name, whole, FuzzSubjects::damageArrow, false, reader);
  }

  /** Damage that a comparison of the footer with the body does not stop. */
  private static byte[] damageArrow(Mutations mutations, byte[] whole) {
    return mutations.oneIn(3)
        ? Crafted.withMetadata(
            whole, (key, value) -> mutations.oneIn(8) ? mutations.metadata(value) : value)
        : mutations.bytes(Crafted.withOnlyFooter(whole));
  }

  private void addExport(Path vector) throws IOException {
    Path export = Vectors.copyExport(vector, folder);
    Reader reader = () -> values(Dl4jExport.open(export));
    Path manifest = Path.of(export + ".manifest.json");
    Path side = Path.of(export + ".extras.arrow");
    addInPlace("export batch", export.resolve("batch-000000.bin"), Mutations::bytes, reader);
    addInPlace("export manifest", manifest, Mutations::bytes, reader);
    addInPlace("export manifest", manifest, Mutations::json, reader);
    if (Files.exists(side)) {
      addInPlace("export extras", side, Mutations::bytes, reader);
      addInPlace("export extras", side, FuzzSubjects::damageArrow, reader);
    }
  }

  private void addNd4j() throws IOException {
    Path path = folder.resolve("arrays.bin");
    for (Tensor tensor :
        Safetensors.read(Vectors.FOLDER.resolve("tensors/all.safetensors")).values()) {
      if (INDArrays.canHold(tensor)) {
        Nd4jFiles.writeArrays(path, List.of(tensor, Tensor.of(new float[12], 2, 1, 6)));
        add(
            "Nd4j arrays",
            Files.readAllBytes(path),
            Mutations::bytes,
            false,
            Nd4jFiles::readArrays);
      }
    }
    Path batches = Files.createDirectory(folder.resolve("batches"));
    for (String export : List.of("sequences/exports/dl4j", "exports/dl4j")) {
      for (Path file : list(export, ".bin")) {
        add(
            "Nd4j data sets",
            new Seed(
                batches.resolve("batch-0.bin"),
                Files.readAllBytes(file),
                Mutations::bytes,
                false,
                () -> Nd4jFiles.loadBatches(batches, Map::size)));
      }
    }
  }

  private void addSafetensors() throws IOException {
    for (String name : List.of("tensors/all", "sequences/masks")) {
      byte[] whole = Files.readAllBytes(Vectors.FOLDER.resolve(name + ".safetensors"));
      PathReader reader = name.endsWith("all") ? Safetensors::read : INDArrays::read;
      add("safetensors", whole, Mutations::bytes, false, reader);
      add("safetensors", whole, FuzzSubjects::damageHeader, false, reader);
    }
  }

  private static byte[] damageHeader(Mutations mutations, byte[] whole) {
    int end = Long.BYTES + Crafted.view(whole).getInt();
    byte[] header = Arrays.copyOfRange(whole, Long.BYTES, end);
    return Crafted.safetensors(
        mutations.oneIn(4) ? mutations.bytes(header) : mutations.json(header),
        Arrays.copyOfRange(whole, end, whole.length));
  }

  private void add(
      String name,
      byte[] whole,
      BiFunction<Mutations, byte[], byte[]> damage,
      boolean covered,
      PathReader reader) {
    Path file = folder.resolve("input");
    add(name, new Seed(file, whole, damage, covered, () -> reader.read(file)));
  }

  private void addInPlace(
      String name, Path file, BiFunction<Mutations, byte[], byte[]> damage, Reader reader)
      throws IOException {
    add(name, new Seed(file, Files.readAllBytes(file), damage, true, reader));
  }

  private void add(String name, Seed seed) {
    seeds.computeIfAbsent(name, key -> new ArrayList<>()).add(seed);
  }

  private static List<Path> list(String folder, String suffix) throws IOException {
    try (Stream<Path> paths = Files.list(Vectors.FOLDER.resolve(folder))) {
      return paths.filter(path -> path.toString().endsWith(suffix)).sorted().toList();
    }
  }

  private static Object values(RecordReader reader) throws IOException {
    var cells = new ArrayList<Integer>();
    Vectors.digest(reader, cells::add);
    return cells;
  }

  private static Object batches(Path path) throws IOException {
    var values = new ArrayList<String>();
    try (Loader loader = Loader.builder(path).batchSize(8).open()) {
      for (Batch batch : loader) {
        float[][] parts = {batch.planes(), batch.policy(), batch.outcome(), batch.outcomeMask()};
        values.add(Arrays.deepToString(parts));
      }
    } catch (UncheckedIOException e) {
      throw e.getCause();
    }
    return values;
  }

  private static Object sequences(Path path) throws IOException {
    var values = new ArrayList<String>();
    try (var sequences = ArrowSequences.open(path)) {
      while (sequences.hasNext()) {
        sequences
            .read(2)
            .tensors()
            .forEach((name, tensor) -> values.add(name + tensor + Vectors.sha256(tensor.bytes())));
      }
    }
    return values;
  }
}
