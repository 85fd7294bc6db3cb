namespace TensorInterop;

/// <summary>Holds examples as they are stored, and widens them into batches.</summary>
internal sealed class ExampleFeed : Feed<ExampleBatch>
{
    private readonly ArrowExamples examples;
    private readonly Roles roles;
    private readonly Field[] fields;
    private readonly Column[] extras;
    private TensorData[] tensors = [];
    private byte[]?[][] extraRows = [];
    private long[] index = [];
    private int filled;

    public ExampleFeed(ArrowExamples examples, Roles roles, string[] extraNames)
    {
        (this.examples, this.roles) = (examples, roles);
        var places = examples.Columns.Select((column, at) => (column.Name, at)).ToDictionary();
        long stride = 0;
        fields = [.. roles.Names.Select(name =>
        {
            var (column, offset) = (examples.Columns[places[name]], (int)stride);
            stride = Limits.Require(stride + column.Bytes, 1 << 30, "bytes in an example");
            var classes = roles.Classes.GetValueOrDefault(name)?.Count ?? 0;
            return new Field(column, places[name], offset, TrainingValues.TypeOf(column, roles), classes);
        })];
        extras = Array.ConvertAll(extraNames, name => examples.Columns[places[name]]);
        Window = new(examples, examples.Open, (int)stride, Fill, Array.ConvertAll(extraNames, name => places[name]));
    }

    public override Window Window { get; }

    public override void Start(int count, bool reuse)
    {
        if (!reuse || count != index.Length)
        {
            tensors = Array.ConvertAll(fields, field => new TensorData(
                field.Wide,
                [count, .. field.Column.Shape],
                GC.AllocateUninitializedArray<byte>(count * field.WideBytes)));
            (index, extraRows) = (new long[count], Array.ConvertAll(extras, _ => new byte[]?[count]));
        }
        filled = 0;
    }

    public override void Add(ReadOnlySpan<long> rows, Order order)
    {
        var next = Window.Find(rows[0]);
        for (var row = 0; row < rows.Length; row++, filled++)
        {
            var at = next;
            Window.Prefetch(next = Window.Find(rows[Math.Min(row + 1, rows.Length - 1)]));
            var place = Window.Place(at);
            for (var i = 0; i < fields.Length; i++)
            {
                var field = fields[i];
                var target = tensors[i].Bytes.Slice(filled * field.WideBytes, field.WideBytes);
                TrainingValues.Widen(place[field.Offset..], field.Column.DType, target, field.Wide);
            }
            for (var i = 0; i < extras.Length; i++)
            {
                extraRows[i][filled] = Window.Loose(at)[i];
            }
            index[filled] = rows[row];
        }
    }

    public override ExampleBatch Finish()
    {
        var named = fields.Zip(tensors).ToDictionary(x => x.First.Column.Name, x => x.Second);
        var others = extras.Zip(extraRows, (column, rows) => new ExtraColumn(column, rows));
        return ExampleBatch.Of(roles, name => named[name], index, others);
    }

    private void Fill(StoredBatch batch, int row, long example, Span<byte> place)
    {
        foreach (var field in fields)
        {
            if (!batch[field.Place].TryRead(row, out var value))
            {
                throw Fault(example, $"expected a value of {field.Column.Name}, found null");
            }
            if (field.Classes > 0 && Cells.Integer(value, field.Column.DType) is var number
                && (number < 0 || number >= field.Classes))
            {
                throw Fault(example, $"expected a class of {field.Column.Name} below {field.Classes}, found {number}");
            }
            value.CopyTo(place[field.Offset..]);
        }
    }

    private InvalidDataException Fault(long example, string cause) =>
        new($"{examples.Path}: example {example} (counting from 0): {cause}; write the examples again");

    /// <param name="Place">Its position among the columns.</param>
    /// <param name="Offset">That of its value in a row of the window.</param>
    private sealed record Field(Column Column, int Place, int Offset, DType Wide, int Classes)
    {
        public int WideBytes { get; } = Column.Size * Wide.Width();
    }
}
