import java.io.IOException;
import java.nio.file.Path;
import java.util.List;
import org.deeplearning4j.nn.conf.ConvolutionMode;
import org.deeplearning4j.nn.conf.NeuralNetConfiguration;
import org.deeplearning4j.nn.conf.inputs.InputType;
import org.deeplearning4j.nn.conf.layers.ConvolutionLayer;
import org.deeplearning4j.nn.conf.layers.OutputLayer;
import org.deeplearning4j.nn.graph.ComputationGraph;
import org.deeplearning4j.optimize.listeners.CollectScoresListener;
import org.nd4j.linalg.activations.Activation;
import org.nd4j.linalg.learning.config.Adam;
import org.nd4j.linalg.lossfunctions.LossFunctions.LossFunction;
import tensorinterop.Column;
import tensorinterop.Loader;
import tensorinterop.RecordIterator;

/** Trains a small policy-value network. Arguments: RECORDS [EPOCHS]. */
public final class Train {
  private Train() {}

  public static void main(String[] arguments) throws IOException {
    int epochs = arguments.length > 1 ? Integer.parseInt(arguments[1]) : 3;
    try (Loader loader = Loader.builder(Path.of(arguments[0])).batchSize(64).seed(0).open()) {
      ComputationGraph net = policyValueNet(loader.columns());
      var batches = new RecordIterator(loader);
      for (int epoch = 0; epoch < epochs; epoch++) {
        var scores = new CollectScoresListener(1);
        net.setListeners(scores);
        net.fit(batches);
        double loss = scores.getListScore().stream().mapToDouble(x -> x).average().orElseThrow();
        System.out.printf("epoch %d: loss %.3f%n", epoch, loss);
      }
    }
  }

  private static ComputationGraph policyValueNet(List<Column> columns) {
    List<Integer> planes = columns.get(0).shape();
    var policy = new OutputLayer.Builder(LossFunction.MCXENT).activation(Activation.SOFTMAX);
    var value = new OutputLayer.Builder(LossFunction.MSE).activation(Activation.TANH);
    var net =
        new ComputationGraph(
            new NeuralNetConfiguration.Builder()
                .seed(0)
                .updater(new Adam(3e-3))
                .activation(Activation.RELU)
                .convolutionMode(ConvolutionMode.Same)
                .graphBuilder()
                .addInputs("planes")
                .setInputTypes(InputType.convolutional(planes.get(1), planes.get(2), planes.get(0)))
                .addLayer("trunk", new ConvolutionLayer.Builder(3, 3).nOut(8).build(), "planes")
                .addLayer("head", new ConvolutionLayer.Builder(1, 1).nOut(4).build(), "trunk")
                .addLayer("policy", policy.nOut(columns.get(1).size()).build(), "head")
                .addLayer("value", value.nOut(1).build(), "head")
                .setOutputs("policy", "value")
                .build());
    net.init();
    return net;
  }
}
