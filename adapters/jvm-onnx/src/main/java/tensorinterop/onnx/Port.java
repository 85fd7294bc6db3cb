package tensorinterop.onnx;

import ai.onnxruntime.NodeInfo;
import ai.onnxruntime.OnnxJavaType;
import ai.onnxruntime.TensorInfo;
import java.io.IOException;
import java.util.ArrayList;
import java.util.Collection;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.StringJoiner;
import java.util.regex.Pattern;
import java.util.stream.IntStream;
import tensorinterop.ElementType;
import tensorinterop.Tensor;

/** An input or an output of a model. */
public final class Port {
  /** The size of an axis that may have any, such as that of the batch. */
  public static final long FREE = -1;

  /** Exporters also write {@code ?} and the like, for sizes that have nothing in common. */
  private static final Pattern AXIS_NAME = Pattern.compile("(?!None$)[A-Za-z_]\\w*");

  private final String name;
  private final ElementType type;
  private final TensorInfo info;

  private Port(String name, ElementType type, TensorInfo info) {
    this.name = name;
    this.type = type;
    this.info = info;
  }

  static List<Port> allOf(Collection<NodeInfo> nodes) throws IOException {
    var ports = new ArrayList<Port>();
    for (NodeInfo node : nodes) {
      if (!(node.getInfo() instanceof TensorInfo info) || typeOf(info) == null) {
        throw new IOException(
            "expected tensors of float32, float64, signed integers, uint8 or bool, found " + node);
      }
      ports.add(new Port(node.getName(), typeOf(info), info));
    }
    return List.copyOf(ports);
  }

  private static ElementType typeOf(TensorInfo info) {
    return switch (info.onnxType) {
      case ONNX_TENSOR_ELEMENT_DATA_TYPE_BOOL -> ElementType.BOOL;
      case ONNX_TENSOR_ELEMENT_DATA_TYPE_INT8 -> ElementType.INT8;
      case ONNX_TENSOR_ELEMENT_DATA_TYPE_INT16 -> ElementType.INT16;
      case ONNX_TENSOR_ELEMENT_DATA_TYPE_INT32 -> ElementType.INT32;
      case ONNX_TENSOR_ELEMENT_DATA_TYPE_INT64 -> ElementType.INT64;
      case ONNX_TENSOR_ELEMENT_DATA_TYPE_UINT8 -> ElementType.UINT8;
      case ONNX_TENSOR_ELEMENT_DATA_TYPE_FLOAT -> ElementType.FLOAT32;
      case ONNX_TENSOR_ELEMENT_DATA_TYPE_DOUBLE -> ElementType.FLOAT64;
      default -> null;
    };
  }

  /** Axes of one name must have one size, or ONNX Runtime would silently repeat a batch of one. */
  static void requireFit(List<Port> ports, Map<String, Tensor> tensors) {
    if (tensors.size() != ports.size()
        || ports.stream().anyMatch(port -> tensors.get(port.name) == null)) {
      throw new IllegalArgumentException("expected the inputs " + ports + ", found " + tensors);
    }
    var sizes = new HashMap<String, Long>();
    for (Port port : ports) {
      Tensor tensor = tensors.get(port.name);
      if (!port.takes(tensor)) {
        throw new IllegalArgumentException("expected " + port + ", found " + tensor);
      }
      long[] shape = tensor.shape();
      for (int axis = 0; axis < shape.length; axis++) {
        String name = port.axisName(axis);
        Long before = name == null ? null : sizes.putIfAbsent(name, shape[axis]);
        if (before != null && before != shape[axis]) {
          throw new IllegalArgumentException(
              "expected %s with %s = %d as before, found %s".formatted(port, name, before, tensor));
        }
      }
    }
  }

  private boolean takes(Tensor tensor) {
    long[] wanted = shape();
    long[] found = tensor.shape();
    return type == tensor.type()
        && wanted.length == found.length
        && IntStream.range(0, wanted.length)
            .allMatch(axis -> wanted[axis] == FREE || wanted[axis] == found[axis]);
  }

  private String axisName(int axis) {
    String given = info.getDimensionNames()[axis];
    return AXIS_NAME.matcher(given).matches() ? given : null;
  }

  public String name() {
    return name;
  }

  public ElementType type() {
    return type;
  }

  /** It may hold {@link #FREE}. */
  public long[] shape() {
    return info.getShape();
  }

  OnnxJavaType javaType() {
    return info.type;
  }

  /** Such as {@code float32[N,18,9,9] planes}. */
  @Override
  public String toString() {
    var text = new StringJoiner(",", type + "[", "] " + name);
    long[] shape = shape();
    for (int axis = 0; axis < shape.length; axis++) {
      String free = axisName(axis) == null ? "?" : axisName(axis);
      text.add(shape[axis] == FREE ? free : Long.toString(shape[axis]));
    }
    return text.toString();
  }
}
