package tensorinterop;

import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.node.ArrayNode;
import com.fasterxml.jackson.databind.node.ObjectNode;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.StandardOpenOption;
import java.security.MessageDigest;
import java.util.ArrayList;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import org.deeplearning4j.datasets.iterator.file.FileMultiDataSetIterator;
import org.nd4j.linalg.api.ndarray.INDArray;
import org.nd4j.linalg.dataset.MultiDataSet;
import org.nd4j.linalg.dataset.api.iterator.MultiDataSetIterator;
import org.nd4j.linalg.factory.Nd4j;

/** The tasks of {@code schemas/verify.md}. Values pass through ND4J wherever it has their type. */
final class VerifyTasks {
  private final JsonNode task;
  private final String route;
  private final Path path;
  private final ObjectNode result;

  private VerifyTasks(JsonNode task) throws IOException {
    this.task = task;
    route = task.path("route").asText();
    path = Path.of(task.path("path").asText());
    result = Verifier.newReport(route.equals("arrow"));
  }

  /** Performs a JSON list of tasks, and returns the list of their results. */
  static String perform(String tasks) throws IOException {
    ArrayNode results = Json.MAPPER.createArrayNode();
    for (JsonNode task : Json.parse(tasks)) {
      results.add(new VerifyTasks(task).run());
    }
    return Json.MAPPER.writeValueAsString(results);
  }

  private ObjectNode run() {
    ObjectNode failure = result.deepCopy();
    try {
      switch (task.path("task").asText() + " " + route) {
        case "tensors safetensors" -> tensors(Safetensors.read(path));
        case "tensors dl4j" -> tensors(Nd4jFiles.readArrays(path));
        case "sequences arrow" -> paddedSequences();
        case "examples arrow" -> digestExamples();
        case "append arrow" -> append();
        case "sequences dl4j", "examples dl4j" ->
            result.putPOJO("batches", Nd4jFiles.loadBatches(path, VerifyTasks::describe));
        case "batches arrow" -> batches();
        case "rewrite arrow" -> rewrite(ArrowRecords.open(path));
        case "rewrite dl4j" -> rewrite(Dl4jExport.open(path));
        case "time arrow" -> timeLoader();
        case "time dl4j" -> time(new FileMultiDataSetIterator(path.toFile()));
        default ->
            throw new IllegalArgumentException(
                "Java has no task " + task.path("task") + " by the route " + route);
      }
      return result;
    } catch (IOException | RuntimeException e) {
      return failure.put("error", e.toString());
    }
  }

  private void tensors(Map<String, Tensor> read) throws IOException {
    Map<String, Tensor> tensors = throughNd4j(read);
    result.putPOJO("tensors", describe(tensors));
    if (task.hasNonNull("output")) {
      switch (task.path("output_route").asText(route)) {
        case "safetensors" -> Safetensors.write(output(), tensors);
        case "dl4j" -> Nd4jFiles.writeArrays(output(), tensors.values());
        default ->
            throw new IllegalArgumentException("Java cannot write " + task.path("output_route"));
      }
    }
  }

  private void paddedSequences() throws IOException {
    ArrayNode batches = result.putArray("batches");
    try (var sequences = ArrowSequences.open(path)) {
      while (sequences.hasNext()) {
        batches.addPOJO(
            describe(throughNd4j(sequences.read(task.path("batch_size").asInt()).tensors())));
      }
    }
  }

  private void digestExamples() throws IOException {
    try (Store store = Store.open(List.of(path))) {
      if (!(store.layout() instanceof ExampleLayout layout)) {
        throw new IOException(path + ": expected examples, found " + store.layout().kind());
      }
      var digester = new Digester(layout.columns());
      for (long at = 0; at < store.count(); ) {
        Store.Rows rows = store.read(at, at + Order.BLOCK);
        digester.add(layout.read(rows, layout.columns(), true));
        at += rows.count();
      }
      result.put("records", store.count()).putPOJO("columns", digester.finish().columns());
    }
  }

  private void batches() throws IOException {
    ArrayNode batches = result.putArray("batches");
    try (Loader loader = openLoader()) {
      LoaderIterator iterator = iterator(loader);
      while (iterator.hasNext() && batches.size() < count()) {
        batches.addPOJO(
            describe(
                iterator instanceof ExampleIterator examples
                    ? Nd4jFiles.tensors(examples.readAsSpecified(loader.batchSize()))
                    : tensors(((RecordIterator) iterator).readWithExtras(loader.batchSize()))));
      }
      if (loader.view() != null) {
        result.set("view", loader.view().toJson());
      }
    }
  }

  private static LoaderIterator iterator(Loader loader) {
    return loader.layout() instanceof Layout
        ? new RecordIterator(loader)
        : new ExampleIterator(loader);
  }

  private static Map<String, Tensor> tensors(RecordIterator.WithExtras records) {
    MultiDataSet batch = records.data();
    INDArray outcome = batch.getLabels(1);
    INDArray policyMask =
        Objects.requireNonNullElseGet(batch.getLabelsMaskArray(0), () -> Nd4j.onesLike(outcome));
    var tensors = new LinkedHashMap<String, Tensor>();
    tensors.put("planes", INDArrays.toTensor(batch.getFeatures(0)));
    tensors.put("policy", INDArrays.toTensor(batch.getLabels(0)));
    tensors.put("policy_mask", INDArrays.toTensor(policyMask.reshape(-1)));
    tensors.put("outcome", INDArrays.toTensor(outcome.reshape(-1)));
    tensors.put("outcome_mask", INDArrays.toTensor(batch.getLabelsMaskArray(1).reshape(-1)));
    records.extras().forEach(extra -> tensors.put(extra.column().name(), extra.toTensor()));
    return tensors;
  }

  private void append() throws IOException {
    var writes = new ArrayList<RecordBatch>();
    Path acknowledged = Path.of(task.path("acknowledged").asText());
    try (var records = ArrowRecords.open(path);
        var writer = BufferWriter.open(output(), records.columns(), records.encoding())) {
      int rows = task.required("rows").asInt();
      for (RecordBatch batch = records.read(rows); batch != null; batch = records.read(rows)) {
        writes.add(batch);
      }
      for (int repeat = 0; repeat < task.path("repeats").asInt(1); repeat++) {
        for (RecordBatch batch : writes) {
          writer.write(batch);
          if (task.hasNonNull("acknowledged")) {
            Files.write(
                acknowledged, new byte[1], StandardOpenOption.CREATE, StandardOpenOption.APPEND);
          }
        }
      }
      result.put("records", writer.records());
    }
  }

  private void rewrite(RecordReader reader) throws IOException {
    try (reader;
        var values = new Nd4jValues(reader.columns());
        var writer =
            RecordWriter.create(
                output(), reader.columns(), reader.encoding(), RecordWriter.Option.OVERWRITE)) {
      for (RecordBatch batch = reader.read(); batch != null; batch = reader.read()) {
        MultiDataSet data = MultiDataSets.unchanged(batch, reader.columns());
        writer.add(values.of(data, batch.policyMask(), batch.extras()).copy(batch.encoding()));
        MultiDataSets.release(data);
      }
      writer.finish();
      result.put("records", writer.records());
    }
  }

  private void timeLoader() throws IOException {
    try (Loader loader = openLoader()) {
      time(iterator(loader));
    }
  }

  private void time(MultiDataSetIterator iterator) {
    int epochs = task.path("epochs").asInt(1);
    for (int epoch = 0; epoch < epochs; epoch++) {
      runEpoch(iterator);
    }
    long start = System.nanoTime();
    long records = 0;
    for (int epoch = 0; epoch < epochs; epoch++) {
      records += runEpoch(iterator);
    }
    result.put("records", records).put("seconds", (System.nanoTime() - start) / 1e9);
  }

  /** Each batch is closed, as Python's is freed, when the loop has done with it. */
  private long runEpoch(MultiDataSetIterator iterator) {
    long records = 0;
    iterator.reset();
    for (long batches = 0; batches < count() && iterator.hasNext(); batches++) {
      var batch = iterator.next();
      records += batch.getFeatures(0).size(0);
      MultiDataSets.release(batch);
    }
    return records;
  }

  private Loader openLoader() throws IOException {
    Loader loader = loader(path, task).batchSize(task.path("batch_size").asInt()).open();
    long taken = task.path("skip").asLong(0) * loader.batchSize();
    BufferView view = task.hasNonNull("view") ? BufferView.fromJson(task.get("view")) : null;
    loader.resume(new LoaderState(task.path("epoch").asLong(0), taken, view));
    return loader;
  }

  /** With the settings of the batch order that are given, and the defaults of the others. */
  static LoaderBuilder loader(Path path, JsonNode settings) {
    LoaderBuilder builder =
        Loader.builder(path)
            .seed(settings.path("seed").bigIntegerValue().longValue())
            .shuffle(settings.path("shuffle").asBoolean(true))
            .sample(settings.path("sample").asDouble(1))
            .rank(settings.path("rank").asInt(0), settings.path("world_size").asInt(1))
            .bucket(settings.path("bucket").asInt(64))
            .columns(
                Json.items(settings.path("columns")).map(JsonNode::asText).toArray(String[]::new))
            .dropLast(settings.path("drop_last").asBoolean(false));
    if (settings.has("window")) {
      builder.window(settings.get("window").asLong(Long.MAX_VALUE));
    }
    if (settings.hasNonNull("symmetries")) {
      builder.symmetryNumbers(
          Json.items(settings.get("symmetries")).mapToInt(JsonNode::asInt).toArray());
    }
    if (settings.hasNonNull("follow")) {
      builder.follow(settings.get("follow").asLong());
    }
    return builder;
  }

  private long count() {
    return task.path("count").asLong(Long.MAX_VALUE);
  }

  private Path output() {
    return Path.of(task.required("output").asText());
  }

  private static Map<String, Tensor> throughNd4j(Map<String, Tensor> tensors) {
    tensors.replaceAll(
        (name, tensor) -> {
          if (!INDArrays.canHold(tensor)) {
            return tensor;
          }
          try (INDArray array = INDArrays.fromTensor(tensor)) {
            return INDArrays.toTensor(array);
          }
        });
    return tensors;
  }

  private static ArrayNode describe(Map<String, Tensor> tensors) {
    ArrayNode descriptions = Json.MAPPER.createArrayNode();
    tensors.forEach(
        (name, tensor) -> {
          MessageDigest hash = Digester.sha256("");
          hash.update(tensor.bytes());
          descriptions
              .addObject()
              .put("name", name)
              .put("dtype", tensor.type().toString())
              .putPOJO("shape", tensor.shape())
              .put("sha256", Digester.hex(hash));
        });
    return descriptions;
  }
}
