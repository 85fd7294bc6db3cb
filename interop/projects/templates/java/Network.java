import org.deeplearning4j.nn.conf.*;
import org.deeplearning4j.nn.conf.inputs.InputType;
import org.deeplearning4j.nn.conf.layers.*;
import org.deeplearning4j.nn.graph.ComputationGraph;
import org.nd4j.linalg.activations.Activation;
import org.nd4j.linalg.learning.config.Adam;
import org.nd4j.linalg.lossfunctions.LossFunctions.LossFunction;

/** A small network that fits the data. Make it your own. */
final class Network {
  private Network() {}

  static ComputationGraph create() {
    var graph =
        new NeuralNetConfiguration.Builder()
            .seed(0)
            .updater(new Adam(3e-3))
            .activation(Activation.RELU)
            .convolutionMode(ConvolutionMode.Same)
            .graphBuilder();
@@LAYERS@@
    var net = new ComputationGraph(graph.build());
    net.init();
    return net;
  }
}
