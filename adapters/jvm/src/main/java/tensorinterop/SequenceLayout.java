package tensorinterop;

import java.io.IOException;
import java.nio.ByteBuffer;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Optional;
import java.util.regex.Pattern;
import java.util.stream.Stream;
import org.apache.arrow.vector.UInt4Vector;
import org.apache.arrow.vector.types.pojo.Field;

/** The streams and masks of a dataset of sequences, and how they are aligned. */
record SequenceLayout(Padding.Alignment alignment, Map<String, SequenceColumn> tracks)
    implements TableLayout {
  private static final Pattern RESERVED = Pattern.compile("(features|labels)(_masks)?_[0-9]+");

  static SequenceLayout of(ArrowFile file) throws IOException {
    file.requireKind("sequences", "1", "2");
    Checksums.requireUsable(file);
    try {
      Padding.Alignment alignment =
          alignment(file.schema().getCustomMetadata().get("interop.alignment"));
      var names = new ArrayList<String>();
      var tracks = new LinkedHashMap<String, SequenceColumn>();
      for (Field field : file.schema().getFields()) {
        if (RESERVED.matcher(field.getName()).matches()) {
          names.add(field.getName());
          tracks.put(field.getName(), SequenceColumn.of(field));
        }
      }
      var layout = new SequenceLayout(alignment, tracks);
      layout.requirePaired(names);
      return layout;
    } catch (IOException e) {
      throw new IOException(file.path() + ": " + e.getMessage(), e);
    }
  }

  private static Padding.Alignment alignment(String name) throws IOException {
    List<Padding.Alignment> known = List.of(Padding.Alignment.values());
    return known.stream()
        .filter(each -> each.name().equals(name))
        .findAny()
        .orElseThrow(
            () -> new IOException("expected an alignment of " + known + ", found " + name));
  }

  private void requirePaired(List<String> names) throws IOException {
    long paired =
        Stream.concat(streams("features").stream(), streams("labels").stream())
            .mapToLong(it -> 1 + maskOf(it).stream().filter(m -> m.timed() == it.timed()).count())
            .sum();
    if (streams("features").isEmpty() || paired != names.size()) {
      throw new IOException(
          "expected features_0 and other streams numbered without gaps, with each mask timed like"
              + " its stream; found "
              + names);
    }
  }

  /** Those of {@code features} or of {@code labels}. */
  List<SequenceColumn> streams(String side) {
    return Stream.iterate(0, i -> i + 1)
        .map(i -> tracks.get(side + "_" + i))
        .takeWhile(Objects::nonNull)
        .toList();
  }

  Optional<SequenceColumn> maskOf(SequenceColumn stream) {
    return Optional.ofNullable(tracks.get(stream.name().replace("_", "_masks_")));
  }

  @Override
  public String kind() {
    return "sequences";
  }

  @Override
  public List<Column> columns() {
    return tracks.values().stream().map(SequenceColumn::value).toList();
  }

  @Override
  public Roles roles() {
    var masks = new HashMap<String, String>();
    tracks.forEach((name, track) -> maskOf(track).ifPresent(mask -> masks.put(name, mask.name())));
    return new Roles(names("features"), names("labels"), masks, Map.of());
  }

  private List<String> names(String side) {
    return streams(side).stream().map(SequenceColumn::name).toList();
  }

  @Override
  public boolean reads(String column) {
    return column.equals(Checksums.COLUMN) || tracks.containsKey(column);
  }

  @Override
  public long defaultWindow() {
    return 65_536;
  }

  /**
   * A row of the file's current batch, by column.
   *
   * @param number that of the sequence in its file, for error messages
   */
  Map<String, SequenceColumn.Steps> read(ArrowFile file, int row, long number, boolean verify)
      throws IOException {
    var values = new HashMap<String, SequenceColumn.Steps>();
    for (SequenceColumn column : tracks.values()) {
      if (file.hasNulls(column.name())) {
        throw new IOException(
            file.path() + ": " + column.name() + " has nulls; fill them in, and mask them");
      }
      values.put(column.name(), column.read(file.batch(), row));
    }
    UInt4Vector stored = verify ? Checksums.storedIn(file) : null;
    if (stored != null) {
      var checksums = new Checksums();
      values.values().forEach(steps -> checksums.add(ByteBuffer.wrap(steps.bytes())));
      if (!checksums.matches(stored, row)) {
        throw Checksums.mismatch(file.path(), "sequence", number);
      }
    }
    return values;
  }

  /** A sequence's greatest length in any timed stream. */
  int length(Map<String, SequenceColumn.Steps> sequence) {
    int longest = 0;
    for (SequenceColumn track : tracks.values()) {
      longest = Math.max(longest, track.timed() ? sequence.get(track.name()).count() : 0);
    }
    return longest;
  }

  @Override
  public String toString() {
    return alignment + " sequences of " + tracks.values();
  }
}
