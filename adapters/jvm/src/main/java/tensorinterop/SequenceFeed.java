package tensorinterop;

import java.io.IOException;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;

/** A window holds sequences as they are stored, and a batch pads and widens them. */
final class SequenceFeed implements Feed, Window.Packer<List<Map<String, SequenceColumn.Steps>>> {
  private final SequenceLayout layout;
  private final Roles roles;
  private final Window<List<Map<String, SequenceColumn.Steps>>> window;

  SequenceFeed(Store store, SequenceLayout layout, Roles roles) {
    this.layout = layout;
    this.roles = roles;
    window = new Window<>(store, this);
  }

  @Override
  public Window<?> window() {
    return window;
  }

  @Override
  public List<Map<String, SequenceColumn.Steps>> pack(
      Store.Rows rows, boolean verify, List<Map<String, SequenceColumn.Steps>> old)
      throws IOException {
    var piece = new ArrayList<Map<String, SequenceColumn.Steps>>(rows.count());
    for (int row = 0; row < rows.count(); row++) {
      piece.add(layout.read(rows.file(), rows.first() + row, rows.number() + row, verify));
    }
    return piece;
  }

  @Override
  public int rows(List<Map<String, SequenceColumn.Steps>> piece) {
    return piece.size();
  }

  @Override
  public int length(long row) {
    return layout.length(sequence(row));
  }

  private Map<String, SequenceColumn.Steps> sequence(long row) {
    var at = window.find(row);
    return at.piece().get(at.row());
  }

  @Override
  public ExampleBatch examples(Epoch epoch, long position, int rows) throws IOException {
    var index = new long[rows];
    var picked = new ArrayList<Map<String, SequenceColumn.Steps>>(rows);
    for (int row = 0; row < rows; row++) {
      index[row] = epoch.rowAt(position + row);
      picked.add(sequence(index[row]));
    }
    var padding = new Padding(layout, picked, index);
    try {
      return ExampleBatch.of(
          roles,
          name -> values(layout.tracks().get(name), padding),
          name -> mask(layout.tracks().get(name), padding),
          List.of(),
          index);
    } catch (IllegalArgumentException e) {
      throw new IOException(e.getMessage(), e);
    }
  }

  private Tensor values(SequenceColumn stream, Padding padding) {
    return Widening.of(padding.pad(stream, stream), roles.trainedType(stream.value()));
  }

  private Tensor mask(SequenceColumn stream, Padding padding) {
    return layout
        .maskOf(stream)
        .map(mask -> Widening.of(padding.pad(stream, mask), ElementType.FLOAT32))
        .orElseGet(() -> stream.timed() ? padding.occupied(stream) : null);
  }
}
