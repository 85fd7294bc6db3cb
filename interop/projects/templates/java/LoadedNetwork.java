import java.io.IOException;
import java.nio.file.Path;
import org.deeplearning4j.nn.conf.layers.*;
import org.deeplearning4j.nn.graph.ComputationGraph;
import org.deeplearning4j.util.ModelSerializer;
import org.nd4j.linalg.activations.impl.*;
import org.nd4j.linalg.lossfunctions.impl.*;

/** Your model, as it was converted to model.zip. */
final class Network {
  private Network() {}

  static ComputationGraph load(Path file) throws IOException {
    ComputationGraph net = ModelSerializer.@@RESTORE@@;@@LOSSES@@
    return net;
  }

  /** An output that gives logits and has no loss of its own is trained by cross-entropy. */
  private static void expectDistribution(ComputationGraph net, int output) {
    String name = net.getConfiguration().getNetworkOutputs().get(output);
    Layer end = net.getLayer(name).conf().getLayer();
    if (!(end instanceof BaseLayer last && last.getActivationFn() instanceof ActivationIdentity)) {
      return;
    }
    if (end instanceof BaseOutputLayer dense && dense.getLossFn() instanceof LossMSE) {
      dense.setLossFn(new LossMCXENT());
      dense.setActivationFn(new ActivationSoftmax());
    } else if (end instanceof LossLayer bare && bare.getLossFn() instanceof LossMSE) {
      bare.setLossFn(new LossMCXENT());
      bare.setActivationFn(new ActivationSoftmax());
    }
  }
}
