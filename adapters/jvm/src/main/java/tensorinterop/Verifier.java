package tensorinterop;

import com.fasterxml.jackson.databind.node.ObjectNode;
import java.io.BufferedOutputStream;
import java.io.DataOutputStream;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Properties;
import org.apache.arrow.vector.FieldVector;
import org.nd4j.linalg.dataset.MultiDataSet;

/** The Java side of {@code interop verify}; {@code schemas/verify.md} defines the exchange. */
public final class Verifier {
  private Verifier() {}

  /** Reads {@code path} by {@code route}, writes the trace, and returns the report as JSON. */
  public static String verify(String route, String path, String tracePath) throws IOException {
    boolean arrow = route.equals("arrow");
    ObjectNode report = newReport(arrow);
    try (RecordReader reader =
            arrow ? ArrowRecords.open(Path.of(path)) : Dl4jExport.open(Path.of(path));
        var trace =
            new DataOutputStream(
                new BufferedOutputStream(Files.newOutputStream(Path.of(tracePath))))) {
      var digester = new Digester(reader.columns(), crc -> writeLittleEndian(trace, crc));
      long records = 0;
      for (RecordBatch batch = reader.read(); batch != null; batch = reader.read()) {
        digester.add(arrow ? throughNd4j(batch, reader, records) : batch);
        records += batch.size();
      }
      report.put("records", records).putPOJO("columns", digester.finish().columns());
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
  static RecordBatch throughNd4j(RecordBatch batch, RecordReader reader, long first) {
    MultiDataSet data = MultiDataSets.fromBatch(batch, reader.columns());
    RecordBatch seen = MultiDataSets.toBatch(data, reader.columns(), batch.extras(), first);
    MultiDataSets.release(data);
    return seen;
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
