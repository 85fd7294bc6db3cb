package tensorinterop;

import static org.junit.jupiter.api.Assertions.assertArrayEquals;
import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertNotEquals;
import static org.junit.jupiter.api.Assertions.assertThrows;
import static org.junit.jupiter.api.Assertions.assertTrue;

import com.fasterxml.jackson.databind.JsonNode;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.function.Consumer;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.nd4j.linalg.dataset.MultiDataSet;

class VerifierTest {
  @TempDir Path folder;

  private JsonNode verify(String route, Path path) throws IOException {
    return Json.parse(Verifier.verify(route, path.toString(), folder.resolve("trace").toString()));
  }

  @Test
  void reportsTheDigestsOfTheVectors() throws IOException {
    for (JsonNode expected : Vectors.cases().toList()) {
      JsonNode report = verify("arrow", Vectors.FOLDER.resolve(expected.get("file").asText()));
      assertEquals(expected.get("records"), report.get("records"));
      assertEquals(expected.get("columns"), report.get("columns"));
    }
  }

  @Test
  void tracesAnExportAsPythonDid() throws IOException {
    for (Path export : List.of(Vectors.EXPORT, Vectors.FOLDER.resolve("exports/dl4j-known"))) {
      verify("dl4j", export);
      assertArrayEquals(
          Files.readAllBytes(Path.of(export + ".checksums")),
          Files.readAllBytes(folder.resolve("trace")));
    }
  }

  @Test
  void aChangedExportIsReportedToVerifyAndRefusedToOthers() throws IOException {
    Path export = Vectors.copyExport(Vectors.FOLDER.resolve("exports/dl4j-known"), folder);
    JsonNode before = verify("dl4j", export).get("columns");
    change(export, batch -> batch.getLabels(0).putScalar(0, 7));
    assertNotEquals(before.get("policy"), verify("dl4j", export).at("/columns/policy"));
    Vectors.assertRefused(
        "the values of policy do not match the digest",
        () -> Vectors.digest(Dl4jExport.open(export), crc -> {}));

    change(export, batch -> batch.getFeatures(0).putScalar(29, 2));
    assertEquals(
        "{\"column\":\"planes\",\"record\":1}", verify("dl4j", export).get("inexact").toString());
  }

  private static void change(Path export, Consumer<MultiDataSet> change) throws IOException {
    Path file = export.resolve("batch-000001.bin");
    MultiDataSet batch = Nd4jFiles.loadMultiDataSet(file);
    change.accept(batch);
    batch.save(file.toFile());
  }

  @Test
  void everyWrongBitOfAPlaneIsNoticed() {
    var digester = new Digester(new Games(DType.BOOL, 1, 3).columns().subList(0, Column.CORE));
    for (int point = 0; point < 9; point++) {
      for (int bit = 0; bit < 2 * Float.SIZE; bit++) {
        var planes = new float[9];
        planes[point] = Float.intBitsToFloat(Float.floatToIntBits(bit / Float.SIZE) ^ 1 << bit);
        var batch = new RecordBatch(planes, new float[10], new float[1], new float[1], List.of());
        assertThrows(InexactValueException.class, () -> digester.add(batch));
      }
    }
  }

  @Test
  void manyShardsAreOneDatasetWithOneFileOpen() throws IOException {
    var games = new Games(DType.BOOL, 2, 3);
    Path shards = Files.createDirectory(folder.resolve("shards"));
    for (int shard = 0; shard < 120; shard++) {
      games.write(shards.resolve("shard-" + shard + ".arrow"), 3 * shard, 3 * shard + 3);
    }
    for (String other : List.of("manifest.json", ".shard-7.arrow", ".DS_Store", "a.arrow.part")) {
      Files.writeString(shards.resolve(other), "{}");
    }
    games.write(shards.resolve("_temporary/shard-0.arrow"), 0, 3);
    games.write(shards.resolve("shard-120.arrow.tmp"), 0, 3);
    Path whole = games.write(folder.resolve("whole.arrow"), 0, 360);
    assertEquals(verify("arrow", whole), verify("arrow", shards));

    long descriptors = Vectors.descriptors();
    try (Loader loader = Loader.builder(shards).shuffle(false).batchSize(360).open()) {
      float[] policy = loader.iterator().next().policy();
      assertEquals(1, policy[policy.length - 1]);
      assertTrue(Vectors.descriptors() < descriptors + 5);
    }
  }
}
