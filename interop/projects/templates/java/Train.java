import java.io.File;
import java.io.IOException;
import java.nio.file.Path;
import org.deeplearning4j.nn.graph.ComputationGraph;
import org.deeplearning4j.optimize.listeners.CollectScoresListener;
import tensorinterop.*;

/** Trains the network, and saves it as trained.zip. Arguments: the project's folder, and epochs. */
public final class Train {
  private Train() {}

  public static void main(String[] arguments) throws IOException {
    Path folder = Path.of(arguments[0]);
    int epochs = Integer.parseInt(arguments[1]);
    try (Loader loader =
        Loader.builder(folder.resolve("data.arrow")).batchSize(32).seed(0)@@SETTINGS@@.open()) {
      ComputationGraph net = @@NETWORK@@;
      var batches = new @@ITERATOR@@;@@PREPARATION@@
      for (int epoch = 0; epoch < epochs; epoch++) {
        var scores = new CollectScoresListener(1);
        net.setListeners(scores);
        net.fit(batches);
        double loss = scores.getListScore().stream().mapToDouble(x -> x).average().orElse(0);
        System.out.printf("epoch %d: loss %.3f%n", epoch, loss);
      }
      net.save(new File(folder.toFile(), "trained.zip"));
    }
  }
}
