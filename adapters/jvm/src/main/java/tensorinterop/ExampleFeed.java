package tensorinterop;

import java.io.IOException;
import java.util.HashMap;
import java.util.List;
import java.util.stream.IntStream;
import java.util.stream.Stream;

/** A window holds examples as they are stored, and a batch widens them. */
final class ExampleFeed implements Feed, Window.Packer<List<ExtraColumn>> {
  private final ExampleLayout layout;
  private final Roles roles;
  private final List<Column> extras;
  private final List<Column> held;
  private final Window<List<ExtraColumn>> window;

  ExampleFeed(Store store, ExampleLayout layout, Roles roles, List<Column> extras) {
    this.layout = layout;
    this.roles = roles;
    this.extras = extras;
    held = Stream.concat(roles.columns().stream().map(layout::column), extras.stream()).toList();
    window = new Window<>(store, this);
  }

  @Override
  public Window<?> window() {
    return window;
  }

  @Override
  public List<ExtraColumn> pack(Store.Rows rows, boolean verify, List<ExtraColumn> old)
      throws IOException {
    return layout.read(rows, held, verify);
  }

  @Override
  public int rows(List<ExtraColumn> piece) {
    return piece.get(0).size();
  }

  @Override
  public ExampleBatch examples(Epoch epoch, long position, int rows) throws IOException {
    var index = new long[rows];
    var picked = new byte[held.size()][rows][];
    for (int row = 0; row < rows; row++) {
      index[row] = epoch.rowAt(position + row);
      Window.Location<List<ExtraColumn>> at = window.find(index[row]);
      for (int column = 0; column < picked.length; column++) {
        picked[column][row] = at.piece().get(column).bytes(at.row());
      }
    }
    int trained = held.size() - extras.size();
    var tensors = new HashMap<String, Tensor>();
    for (int i = 0; i < trained; i++) {
      Column column = held.get(i);
      tensors.put(column.name(), Widening.of(column, picked[i], roles.trainedType(column)));
    }
    return ExampleBatch.of(
        roles,
        tensors::get,
        name -> tensors.get(roles.masks().get(name)),
        IntStream.range(trained, held.size())
            .mapToObj(i -> new ExtraColumn(held.get(i), picked[i]))
            .toList(),
        index);
  }
}
