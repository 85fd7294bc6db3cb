package tensorinterop;

import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertTrue;

import com.fasterxml.jackson.databind.JsonNode;
import java.io.IOException;
import org.deeplearning4j.datasets.iterator.file.FileMultiDataSetIterator;
import org.deeplearning4j.nn.conf.NeuralNetConfiguration;
import org.deeplearning4j.nn.conf.inputs.InputType;
import org.deeplearning4j.nn.conf.layers.ConvolutionLayer;
import org.deeplearning4j.nn.conf.layers.OutputLayer;
import org.deeplearning4j.nn.graph.ComputationGraph;
import org.junit.jupiter.api.Test;
import org.nd4j.linalg.activations.Activation;
import org.nd4j.linalg.dataset.api.iterator.MultiDataSetIterator;
import org.nd4j.linalg.learning.config.Adam;
import org.nd4j.linalg.lossfunctions.LossFunctions.LossFunction;

class Dl4jExportTest {
  @Test
  void columnsHaveTheDigestsOfTheirSource() throws IOException {
    JsonNode source =
        Vectors.cases().filter(c -> c.get("file").asText().equals("extras.arrow")).findAny().get();
    var digest = Vectors.digest(Dl4jExport.open(Vectors.EXPORT), crc -> {});

    assertEquals(7, digest.columns().size());
    digest
        .columns()
        .forEach((name, hex) -> assertEquals(source.get("columns").get(name).asText(), hex));
  }

  // No class of ours takes part in these two: they are all that a trainer needs.

  @Test
  void dl4jTrainsOnUnknownOutcomes() {
    var batches = new FileMultiDataSetIterator(Vectors.EXPORT.toFile());
    int known = 0;
    while (batches.hasNext()) {
      known += batches.next().getLabelsMaskArray(1).sumNumber().intValue();
    }
    assertEquals(2, known);
    assertLossFalls(batches);
  }

  @Test
  void dl4jMergesBatchesWhenEveryOutcomeIsKnown() {
    var batches =
        new FileMultiDataSetIterator(Vectors.FOLDER.resolve("exports/dl4j-known").toFile(), 2);
    assertEquals(2, batches.next().getFeatures(0).size(0));
    assertLossFalls(batches);
  }

  static void assertLossFalls(MultiDataSetIterator batches) {
    var net = policyValueNet();
    double before = loss(net, batches);
    net.fit(batches, 30);
    double after = loss(net, batches);
    assertTrue(after < 0.75 * before, before + " became " + after);
  }

  private static double loss(ComputationGraph net, MultiDataSetIterator batches) {
    double sum = 0;
    for (batches.reset(); batches.hasNext(); ) {
      sum += net.score(batches.next());
    }
    return sum;
  }

  static ComputationGraph policyValueNet() {
    var policy = new OutputLayer.Builder(LossFunction.MCXENT).activation(Activation.SOFTMAX);
    var value = new OutputLayer.Builder(LossFunction.MSE).activation(Activation.TANH);
    var trunk = new ConvolutionLayer.Builder(3, 3).activation(Activation.RELU);
    var net =
        new ComputationGraph(
            new NeuralNetConfiguration.Builder()
                .seed(1)
                .updater(new Adam(0.02))
                .graphBuilder()
                .addInputs("planes")
                .setInputTypes(InputType.convolutional(3, 5, 2))
                .addLayer("trunk", trunk.nOut(8).build(), "planes")
                .addLayer("policy", policy.nOut(3).build(), "trunk")
                .addLayer("value", value.nOut(1).build(), "trunk")
                .setOutputs("policy", "value")
                .build());
    net.init();
    return net;
  }
}
