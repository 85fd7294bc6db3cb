package tensorinterop.onnx;

import ai.onnxruntime.OrtEnvironment;
import java.io.IOException;
import java.nio.file.Path;
import java.util.HashMap;
import java.util.Map;
import java.util.stream.IntStream;
import tensorinterop.Safetensors;
import tensorinterop.Tensor;

/** Runs models for {@code interop verify}. {@code schemas/verify.md} says how. */
final class Verifier {
  private Verifier() {}

  public static void main(String[] folders) {
    try {
      for (String folder : folders) {
        run(Path.of(folder));
      }
    } catch (IOException | IllegalArgumentException e) {
      System.err.println(e.getMessage());
      System.exit(1);
    }
    System.out.println("onnxruntime " + OrtEnvironment.getEnvironment().getVersion() + " in Java");
  }

  private static void run(Path folder) throws IOException {
    Map<String, Tensor> stored = Safetensors.read(folder.resolve("inputs.safetensors"));
    Tensor[] inputs =
        IntStream.range(0, stored.size())
            .mapToObj(i -> stored.get(Integer.toString(i)))
            .toArray(Tensor[]::new);
    var outputs = new HashMap<String, Tensor>();
    try (var net = Predictor.open(folder.resolve("model.onnx"), 1)) {
      for (Tensor output : net.predict(inputs).values()) {
        outputs.put(Integer.toString(outputs.size()), output);
      }
    }
    Safetensors.write(folder.resolve("outputs.safetensors"), outputs);
  }
}
