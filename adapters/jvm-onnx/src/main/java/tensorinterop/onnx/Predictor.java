package tensorinterop.onnx;

import ai.onnxruntime.OnnxJavaType;
import ai.onnxruntime.OnnxTensor;
import ai.onnxruntime.OnnxValue;
import ai.onnxruntime.OrtEnvironment;
import ai.onnxruntime.OrtException;
import ai.onnxruntime.OrtLoggingLevel;
import ai.onnxruntime.OrtSession;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.nio.file.Files;
import java.nio.file.NoSuchFileException;
import java.nio.file.Path;
import java.util.HashMap;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.concurrent.locks.ReadWriteLock;
import java.util.concurrent.locks.ReentrantReadWriteLock;
import tensorinterop.Batch;
import tensorinterop.Encoding;
import tensorinterop.Loader;
import tensorinterop.Tensor;

/**
 * An ONNX model, loaded into ONNX Runtime. Several threads may use it at once.
 *
 * <pre>{@code
 * try (var net = Predictor.open(Path.of("net.onnx"))) {
 *   float[] policy = Tensors.floats(net.predict(Tensor.of(planes, 1, 18, 9, 9)).get("policy"));
 * }
 * }</pre>
 *
 * <p>A prediction gives every output, in the model's order and in memory that the caller owns.
 * Inputs are never converted: one that does not fit is an {@link IllegalArgumentException}.
 */
public final class Predictor implements AutoCloseable {
  private final Path path;
  private final OrtSession session;
  private final List<Port> inputs;
  private final List<Port> outputs;
  private final Optional<Encoding> encoding;
  private final DirectBuffers buffers = new DirectBuffers();
  private final ReadWriteLock inUse = new ReentrantReadWriteLock();
  private boolean closed;

  private Predictor(Path path, OrtSession session) throws IOException, OrtException {
    this.path = path;
    this.session = session;
    inputs = Port.allOf(session.getInputInfo().values());
    outputs = Port.allOf(session.getOutputInfo().values());
    encoding = Encodings.statedIn(session.getMetadata());
  }

  /** With a thread for each core. */
  public static Predictor open(Path path) throws IOException {
    return open(path, 0);
  }

  /**
   * @param threads how many work on one prediction, or 0 for one a core. Choose 1 if many threads
   *     predict at once.
   */
  public static Predictor open(Path path, int threads) throws IOException {
    if (threads < 0) {
      throw new IllegalArgumentException("expected 0 or more threads, found " + threads);
    }
    if (Files.notExists(path)) {
      throw new NoSuchFileException(path.toString());
    }
    OrtEnvironment environment = OrtEnvironment.getEnvironment();
    try (var options = new OrtSession.SessionOptions()) {
      environment.setTelemetry(false);
      options.setIntraOpNumThreads(threads);
      options.setSessionLogLevel(OrtLoggingLevel.ORT_LOGGING_LEVEL_FATAL); // Errors are thrown.
      OrtSession session = environment.createSession(path.toString(), options);
      try {
        return new Predictor(path, session);
      } catch (IOException | OrtException | RuntimeException e) {
        session.close();
        throw e;
      }
    } catch (IOException | OrtException e) {
      throw new IOException(
          "%s: %s; `interop convert` writes other models as ONNX".formatted(path, e.getMessage()),
          e);
    }
  }

  public List<Port> inputs() {
    return inputs;
  }

  public List<Port> outputs() {
    return outputs;
  }

  /** That of the records which the model takes, if its file states it. */
  public Optional<Encoding> encoding() {
    return encoding;
  }

  /** For inputs in the model's order. */
  public Map<String, Tensor> predict(Tensor... tensors) {
    if (tensors.length != inputs.size()) {
      throw refusal("expected the inputs %s, found %s".formatted(inputs, List.of(tensors)), null);
    }
    var named = new HashMap<String, Tensor>();
    for (int i = 0; i < tensors.length; i++) {
      named.put(inputs.get(i).name(), tensors[i]);
    }
    return predict(named);
  }

  /**
   * For a batch of this loader, which is refused if the model states another encoding. The planes
   * go to the input named {@code planes}, or else to the first. Any other input takes the extra
   * column of its name.
   */
  public Map<String, Tensor> predict(Loader loader, Batch batch) {
    Map<String, Tensor> tensors;
    try {
      encoding.ifPresent(wanted -> Encodings.require(wanted, loader.encoding()));
      tensors = Batches.inputs(inputs, loader.columns().get(0), batch);
    } catch (IllegalArgumentException e) {
      throw refusal(e.getMessage(), e);
    }
    return predict(tensors);
  }

  /** For inputs by name. */
  public Map<String, Tensor> predict(Map<String, Tensor> tensors) {
    inUse.readLock().lock();
    try {
      if (closed) {
        throw new IllegalStateException(path + ": the predictor is closed");
      }
      Port.requireFit(inputs, tensors);
      return run(tensors);
    } catch (IllegalArgumentException | OrtException e) {
      throw refusal(e.getMessage(), e);
    } finally {
      inUse.readLock().unlock();
    }
  }

  private Map<String, Tensor> run(Map<String, Tensor> tensors) throws OrtException {
    var values = new HashMap<String, OnnxTensor>();
    try (DirectBuffers.Loan loan = buffers.borrow()) {
      for (Port port : inputs) {
        Tensor tensor = tensors.get(port.name());
        ByteBuffer bytes = loan.copyOf(port.name(), tensor.bytes());
        OnnxJavaType type = port.javaType();
        values.put(
            port.name(),
            OnnxTensor.createTensor(OrtEnvironment.getEnvironment(), bytes, tensor.shape(), type));
      }
      try (OrtSession.Result result = session.run(values)) {
        var found = new LinkedHashMap<String, Tensor>();
        for (Port port : outputs) {
          var value = (OnnxTensor) result.get(port.name()).orElseThrow();
          ByteBuffer copy = value.getByteBuffer();
          found.put(port.name(), new Tensor(port.type(), value.getInfo().getShape(), copy));
        }
        return found;
      }
    } finally {
      OnnxValue.close(values);
    }
  }

  private IllegalArgumentException refusal(String reason, Exception cause) {
    return new IllegalArgumentException(path + ": " + reason, cause);
  }

  /** Waits for predictions that are under way, and frees the model. It may be called again. */
  @Override
  public void close() {
    inUse.writeLock().lock();
    try {
      if (!closed) {
        closed = true;
        buffers.clear();
        session.close();
      }
    } catch (OrtException e) {
      throw new IllegalStateException(path + ": " + e.getMessage(), e);
    } finally {
      inUse.writeLock().unlock();
    }
  }
}
