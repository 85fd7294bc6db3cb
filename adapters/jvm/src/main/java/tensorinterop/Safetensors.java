package tensorinterop;

import static java.nio.ByteOrder.LITTLE_ENDIAN;
import static java.nio.charset.StandardCharsets.UTF_8;

import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.node.ObjectNode;
import java.io.Closeable;
import java.io.EOFException;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.nio.channels.FileChannel;
import java.nio.file.Path;
import java.util.Comparator;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.stream.IntStream;
import java.util.stream.Stream;

/** Reads and writes safetensors files. It does not need ND4J; {@link INDArrays} does that part. */
public final class Safetensors implements Closeable {
  private static final String METADATA = "__metadata__";

  /** The JDK moves heap bytes through a direct buffer of their size, so they go in slices. */
  private static final int SLICE = 1 << 18;

  private record Entry(String name, JsonNode json, long start, long end) {}

  private final Path path;
  private final FileChannel file;
  private final Map<String, Entry> entries = new LinkedHashMap<>();
  private long dataStart;

  /** Reads the header. */
  Safetensors(Path path) throws IOException {
    this.path = path;
    file = FileChannel.open(path);
    try {
      readHeader();
    } catch (IOException e) {
      file.close();
      throw new IOException(path + ": not a whole safetensors file: " + e.getMessage(), e);
    }
  }

  /** The tensors by name, in the order of their bytes. */
  public static Map<String, Tensor> read(Path path) throws IOException {
    try (var file = new Safetensors(path)) {
      var tensors = new LinkedHashMap<String, Tensor>();
      for (String name : file.names()) {
        tensors.put(name, file.get(name));
      }
      return tensors;
    }
  }

  /**
   * Writes them in the map's order. A file that exists is replaced once the new one is complete.
   */
  public static void write(Path path, Map<String, Tensor> tensors) throws IOException {
    if (tensors.containsKey(METADATA)) {
      throw new IllegalArgumentException(
          "safetensors reserves the name " + METADATA + "; rename the tensor");
    }
    ObjectNode json = Json.MAPPER.createObjectNode();
    long position = 0;
    for (Map.Entry<String, Tensor> entry : tensors.entrySet()) {
      Tensor tensor = entry.getValue();
      long start = position;
      position += tensor.bytes().capacity();
      json.putObject(entry.getKey())
          .put("dtype", tensor.type().spelling())
          .putPOJO("shape", tensor.shape())
          .putPOJO("data_offsets", List.of(start, position));
    }
    byte[] header = json.toString().getBytes(UTF_8);
    byte[] padding = " ".repeat(-header.length & 7).getBytes(UTF_8);
    int length = header.length + padding.length;
    try (var out = new StagedFile(path, true)) {
      var start = ByteBuffer.allocate(Long.BYTES + length).order(LITTLE_ENDIAN);
      writeAll(start.putLong(length).put(header).put(padding).flip(), out.channel());
      for (Tensor tensor : tensors.values()) {
        writeAll(tensor.bytes(), out.channel());
      }
      out.commit();
    }
  }

  private static void writeAll(ByteBuffer bytes, FileChannel out) throws IOException {
    for (int at = 0; at < bytes.limit(); ) {
      at += out.write(bytes.slice(at, Math.min(SLICE, bytes.limit() - at)));
    }
  }

  private void readHeader() throws IOException {
    long length = bytesAt(0, Long.BYTES).getLong();
    if (length < 0 || length > file.size() - Long.BYTES) {
      throw new IOException("it declares a header of " + Long.toUnsignedString(length) + " bytes");
    }
    Limits.require("bytes of header", length, Limits.HEADER_BYTES);
    dataStart = Long.BYTES + length;
    JsonNode header = Json.parse(bytesAt(Long.BYTES, (int) length).array());
    if (!(header instanceof ObjectNode tensors)) {
      throw new IOException("its header is no JSON object");
    }
    tensors.remove(METADATA);
    List<Entry> inOrder =
        tensors.properties().stream()
            .map(each -> entry(each.getKey(), each.getValue()))
            .sorted(Comparator.comparingLong(Entry::start).thenComparingLong(Entry::end))
            .toList();
    long position = 0;
    for (Entry entry : inOrder) {
      if (entry.start != position || entry.end < position) {
        throw new IOException(
            "expected \"%s\" at byte %d, found %s".formatted(entry.name, position, entry.json));
      }
      position = entry.end;
      entries.put(entry.name, entry);
    }
    if (position != file.size() - dataStart) {
      throw new IOException(
          "expected %d bytes of values, found %d".formatted(position, file.size() - dataStart));
    }
  }

  private static Entry entry(String name, JsonNode json) {
    JsonNode offsets = json.path("data_offsets");
    return new Entry(name, json, Json.count(offsets.path(0)), Json.count(offsets.path(1)));
  }

  List<String> names() {
    return List.copyOf(entries.keySet());
  }

  Tensor get(String name) throws IOException {
    Entry entry = entries.get(name);
    try {
      ElementType type = typeSpelled(entry.json.path("dtype").asText());
      JsonNode axes = entry.json.path("shape");
      long[] shape = Json.items(axes).mapToLong(Json::count).toArray();
      int size = Tensor.byteSize(type, shape);
      if (!axes.isArray() || size != entry.end - entry.start) {
        throw new IllegalArgumentException("its shape does not fit its bytes in " + entry.json);
      }
      Tensor tensor = new Tensor(type, shape, bytesAt(dataStart + entry.start, size));
      if (type == ElementType.BOOL && IntStream.range(0, size).anyMatch(i -> tensor.bits(i) > 1)) {
        throw new IllegalArgumentException("expected each bool to be 0 or 1");
      }
      return tensor;
    } catch (IllegalArgumentException e) {
      throw new IOException("%s: tensor \"%s\": %s".formatted(path, name, e.getMessage()), e);
    }
  }

  private static ElementType typeSpelled(String spelling) {
    List<String> known = Stream.of(ElementType.values()).map(ElementType::spelling).toList();
    if (!known.contains(spelling)) {
      throw new IllegalArgumentException(
          "expected one of the types " + known + ", found \"" + spelling + "\"");
    }
    return ElementType.values()[known.indexOf(spelling)];
  }

  private ByteBuffer bytesAt(long position, int length) throws IOException {
    var bytes = ByteBuffer.allocate(length).order(LITTLE_ENDIAN);
    for (int at = 0; at < length; ) {
      int read = file.read(bytes.slice(at, Math.min(SLICE, length - at)), position + at);
      if (read < 0) {
        throw new EOFException("it ends at byte " + file.size());
      }
      at += read;
    }
    return bytes;
  }

  @Override
  public void close() throws IOException {
    file.close();
  }
}
