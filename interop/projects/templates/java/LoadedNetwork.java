import java.io.IOException;
import java.nio.file.Path;
import org.deeplearning4j.nn.graph.ComputationGraph;
import org.deeplearning4j.util.ModelSerializer;

/** Your model, as it was converted to model.zip, with a loss for each output. */
final class Network {
  private Network() {}

  static ComputationGraph load(Path file) throws IOException {
    return ModelSerializer.@@RESTORE@@;
  }
}
