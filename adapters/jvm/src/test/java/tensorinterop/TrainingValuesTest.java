package tensorinterop;

import static org.junit.jupiter.api.Assertions.assertArrayEquals;
import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertNotEquals;
import static org.junit.jupiter.api.Assertions.assertTrue;

import com.fasterxml.jackson.databind.JsonNode;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.nio.FloatBuffer;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.deeplearning4j.datasets.iterator.file.FileMultiDataSetIterator;
import org.deeplearning4j.nn.conf.NeuralNetConfiguration;
import org.deeplearning4j.nn.conf.inputs.InputType;
import org.deeplearning4j.nn.conf.layers.OutputLayer;
import org.deeplearning4j.nn.graph.ComputationGraph;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.MethodSource;
import org.junit.jupiter.params.provider.ValueSource;
import org.nd4j.linalg.activations.Activation;
import org.nd4j.linalg.api.ndarray.INDArray;
import org.nd4j.linalg.dataset.MultiDataSet;
import org.nd4j.linalg.learning.config.Sgd;
import org.nd4j.linalg.lossfunctions.LossFunctions.LossFunction;

class TrainingValuesTest {
  private static final Path VECTORS = Vectors.FOLDER.resolve("training");
  private static final Path WEIGHTED = VECTORS.resolve("weighted.arrow");

  /** Exports of the vectors by the first release, which hold the stored values. */
  private static final Path OLD_EXPORTS = Path.of("src/test/resources/first-release");

  @TempDir Path folder;

  @ParameterizedTest
  @ValueSource(strings = {"lc0", "weighted", "nan"})
  void theLoaderGivesThoseOfTheVectors(String name) throws IOException {
    assertLoads(name, VECTORS.resolve(name + ".arrow"));
  }

  private static void assertLoads(String name, Path records) throws IOException {
    Map<String, Tensor> expected = expected(name);
    try (Loader loader = Loader.builder(records).shuffle(false).open()) {
      for (int epoch = 0; epoch < 2; epoch++) { // Only the first compares checksums.
        Batch batch = loader.iterator().next();
        assertArrayEquals(floats(expected.get("policy")), batch.policy());
        assertArrayEquals(floats(expected.get("policy_mask")), batch.policyMask());
        assertArrayEquals(floats(expected.get("outcome")), batch.outcome());
        assertArrayEquals(floats(expected.get("outcome_mask")), batch.outcomeMask());
        assertEquals(name.equals("lc0") ? 1 : 0, batch.extras().size());
        assertArrayEquals(booleans(expected.get("legal")), batch.legal().orElse(null));
      }
    }
  }

  static Stream<Path> sources() {
    return Stream.concat(
        Stream.of("lc0", "weighted").map(name -> VECTORS.resolve("exports/" + name + "-dl4j")),
        Stream.of("lc0", "weighted", "nan")
            .flatMap(
                name ->
                    Stream.of(
                        VECTORS.resolve(name + ".arrow"), OLD_EXPORTS.resolve(name + "-dl4j"))));
  }

  @ParameterizedTest
  @MethodSource("sources")
  void aReadersBatchesBecomeThemForDl4j(Path source) throws IOException {
    var batches = new ArrayList<MultiDataSet>();
    try (RecordReader reader = open(source)) {
      for (RecordBatch batch = reader.read(); batch != null; batch = reader.read()) {
        batches.add(MultiDataSets.fromBatch(batch, reader.columns()));
      }
    }
    Map<String, Tensor> expected = expected(nameOf(source));
    for (int label = 0; label < 2; label++) {
      String name = List.of("policy", "outcome").get(label);
      var values = FloatBuffer.allocate(expected.get(name).size());
      var mask = FloatBuffer.allocate(expected.get(name + "_mask").size());
      for (MultiDataSet batch : batches) {
        values.put(batch.getLabels(label).data().asFloat());
        INDArray given = batch.getLabelsMaskArray(label); // A lone record may have none.
        mask.put(given == null ? new float[] {1} : given.data().asFloat());
      }
      assertArrayEquals(floats(expected.get(name)), values.array());
      assertArrayEquals(floats(expected.get(name + "_mask")), mask.array());
    }
  }

  @ParameterizedTest
  @MethodSource("sources")
  void aCopyKeepsEveryColumnAndStoresNanAsNull(Path source) throws IOException {
    Path copy = folder.resolve("copy.arrow");
    try (RecordReader reader = open(source);
        var writer = RecordWriter.create(copy, reader.columns(), reader.encoding())) {
      for (RecordBatch batch = reader.read(); batch != null; batch = reader.read()) {
        writer.add(batch);
      }
      writer.finish();
    }
    assertLoads(nameOf(source), copy);
    if (nameOf(source).equals("nan")) {
      try (var records = ArrowRecords.open(copy)) {
        assertArrayEquals(new float[] {1, 0, 0, 0, 1}, records.read().outcomeMask());
      }
    } else {
      assertEquals(
          Vectors.digest(open(source), crc -> {}), Vectors.digest(open(copy), crc -> {}));
    }
  }

  @ParameterizedTest
  @ValueSource(strings = {"lc0", "weighted"})
  void verifyDigestsThemFromRecordsAndExportsAlike(String name) throws IOException {
    JsonNode records = verify("arrow", VECTORS.resolve(name + ".arrow"));
    JsonNode export = verify("dl4j", VECTORS.resolve("exports/" + name + "-dl4j"));
    for (var column : records.get("columns").properties()) {
      assertEquals(column.getValue(), export.get("columns").get(column.getKey()));
    }
  }

  @Test
  void aChangedPolicyMaskIsLocated() throws IOException {
    Path export = Vectors.copyExport(VECTORS.resolve("exports/weighted-dl4j"), folder);
    Path file = export.resolve("batch-000001.bin");
    MultiDataSet batch = Nd4jFiles.loadMultiDataSet(file);
    batch.getLabelsMaskArray(0).assign(1);
    batch.save(file.toFile());
    assertEquals(
        "{\"column\":\"policy\",\"record\":3}", verify("dl4j", export).get("inexact").toString());
  }

  /** In a batch of one, DL4J refuses the usual mask. */
  @Test
  void dl4jLearnsNothingFromALoneMaskedPolicy() throws IOException {
    float[] policyMask = floats(expected("weighted").get("policy_mask"));
    try (Loader loader = Loader.builder(WEIGHTED).shuffle(false).batchSize(1).open()) {
      ComputationGraph net = net();
      var batches = new RecordIterator(loader);
      for (float mask : policyMask) {
        INDArray before = net.getLayer("policy").params().dup();
        net.fit(batches.next());
        assertEquals(mask == 0, before.equals(net.getLayer("policy").params()));
      }
    }
  }

  @Test
  void dl4jLearnsNothingFromMaskedRows() throws IOException {
    try (Loader loader = Loader.builder(WEIGHTED).shuffle(false).open()) {
      MultiDataSet batch = new RecordIterator(loader).next();
      INDArray learnt = policyAfterFit(batch);
      batch.getFeatures(0).slice(3).addi(5);
      assertEquals(learnt, policyAfterFit(batch));
      batch.getFeatures(0).slice(2).addi(5);
      assertNotEquals(learnt, policyAfterFit(batch));
    }
  }

  @Test
  void dl4jFitsOnAnExportWithMaskedPolicies() {
    ComputationGraph net = net();
    net.fit(new FileMultiDataSetIterator(VECTORS.resolve("exports/weighted-dl4j").toFile()), 2);
    assertTrue(Double.isFinite(net.score()));
    assertNotEquals(net().params(), net.params());
  }

  private static INDArray policyAfterFit(MultiDataSet batch) {
    ComputationGraph net = net();
    net.fit(batch);
    return net.getLayer("policy").params();
  }

  private static ComputationGraph net() {
    var policy = new OutputLayer.Builder(LossFunction.MCXENT).activation(Activation.SOFTMAX);
    var value = new OutputLayer.Builder(LossFunction.MSE).activation(Activation.TANH);
    var net =
        new ComputationGraph(
            new NeuralNetConfiguration.Builder()
                .seed(1)
                .updater(new Sgd(0.1))
                .graphBuilder()
                .addInputs("planes")
                .setInputTypes(InputType.convolutional(2, 2, 3))
                .addLayer("policy", policy.nOut(5).build(), "planes")
                .addLayer("value", value.nOut(1).build(), "planes")
                .setOutputs("policy", "value")
                .build());
    net.init();
    return net;
  }

  private JsonNode verify(String route, Path path) throws IOException {
    return Json.parse(Verifier.verify(route, path.toString(), folder.resolve("trace").toString()));
  }

  private static RecordReader open(Path source) throws IOException {
    return source.toString().endsWith(".arrow")
        ? ArrowRecords.open(source)
        : Dl4jExport.open(source);
  }

  private static String nameOf(Path source) {
    return source.getFileName().toString().split("[-.]")[0];
  }

  private static Map<String, Tensor> expected(String name) throws IOException {
    return Safetensors.read(VECTORS.resolve(name + ".safetensors"));
  }

  private static float[] floats(Tensor tensor) {
    return RecordView.array(tensor.bytes().asFloatBuffer());
  }

  private static boolean[] booleans(Tensor tensor) {
    if (tensor == null) {
      return null;
    }
    ByteBuffer bytes = tensor.bytes();
    var values = new boolean[tensor.size()];
    IntStream.range(0, values.length).forEach(i -> values[i] = bytes.get(i) != 0);
    return values;
  }
}
