package tensorinterop;

import com.fasterxml.jackson.databind.node.ObjectNode;
import java.io.BufferedOutputStream;
import java.io.DataOutputStream;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Properties;
import java.util.function.IntConsumer;
import org.apache.arrow.vector.FieldVector;
import org.nd4j.linalg.api.ndarray.INDArray;
import org.nd4j.linalg.dataset.MultiDataSet;

/** The Java side of {@code interop verify}; {@code schemas/verify.md} defines the exchange. */
final class Verifier {
  private Verifier() {}

  /** Reads {@code path} by {@code route}, writes the trace, and returns the report as JSON. */
  static String verify(String route, String path, String tracePath) throws IOException {
    boolean arrow = route.equals("arrow");
    ObjectNode report = newReport(arrow);
    try (var trace =
        new DataOutputStream(new BufferedOutputStream(Files.newOutputStream(Path.of(tracePath))))) {
      IntConsumer crcs = crc -> writeLittleEndian(trace, crc);
      Digester.Digest digest =
          arrow ? digestRecords(Path.of(path), crcs) : digestExport(Path.of(path), crcs);
      report.put("records", digest.records()).putPOJO("columns", digest.columns());
    } catch (UncheckedIOException e) {
      throw e.getCause();
    } catch (InexactValueException e) {
      report.putObject("inexact").put("column", e.column()).put("record", e.record());
    }
    return Json.MAPPER.writeValueAsString(report);
  }

  /** A report that so far says what runs. */
  static ObjectNode newReport(boolean arrow) throws IOException {
    String nd4j = "ND4J " + version(MultiDataSet.class, "org.nd4j/nd4j-api");
    String arrowJava = "Arrow Java " + version(FieldVector.class, "org.apache.arrow/arrow-vector");
    ObjectNode report = Json.MAPPER.createObjectNode();
    report.put("runtime", "Java " + System.getProperty("java.version"));
    report.put("library", arrow ? arrowJava + ", " + nd4j : nd4j);
    return report;
  }

  /** The digest must be of the tensors that DL4J would train on, not of what Arrow holds. */
  private static Digester.Digest digestRecords(Path path, IntConsumer trace) throws IOException {
    try (var records = ArrowRecords.open(path);
        var reused = new ReusedArray();
        var values = new Nd4jValues(records.columns())) {
      var digester = new Digester(records.columns(), trace);
      for (int rows = records.advance(); rows > 0; rows = records.advance()) {
        INDArray planes = reused.withShape(records.columns().get(0).batchShape(rows));
        RecordBatch rest = records.unpack(new FloatSink(planes.data().asNio()));
        TrainingValues.applyTo(rest);
        MultiDataSet data = MultiDataSets.withPlanes(planes, rest, records.columns());
        digester.add(values.of(data, rest.policyMask(), rest.extras()));
        data.setFeatures(null); // The planes serve the next batch too.
        MultiDataSets.release(data);
      }
      return digester.finish();
    }
  }

  /** The manifest's digests are not looked at: it is for Python to compare, and to locate. */
  private static Digester.Digest digestExport(Path folder, IntConsumer trace) throws IOException {
    try (var export = Dl4jExport.open(folder)) {
      var digester = new Digester(export.columns(), trace);
      for (RecordView view = export.readUnchecked(); view != null; view = export.readUnchecked()) {
        digester.add(view);
      }
      return digester.finish();
    }
  }

  private static void writeLittleEndian(DataOutputStream out, int value) {
    try {
      out.writeInt(Integer.reverseBytes(value));
    } catch (IOException e) {
      throw new UncheckedIOException(e);
    }
  }

  private static String version(Class<?> member, String artifact) throws IOException {
    var properties = new Properties();
    try (var in = member.getResourceAsStream("/META-INF/maven/" + artifact + "/pom.properties")) {
      properties.load(in);
    }
    return properties.getProperty("version");
  }
}
