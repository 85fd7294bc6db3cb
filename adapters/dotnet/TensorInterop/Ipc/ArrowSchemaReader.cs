namespace TensorInterop;

/// <summary>The schema in an Arrow file's footer, or in a stream's first message.</summary>
internal sealed class ArrowSchemaReader
{
    /// <summary>With Arrow's number for it, the format of a type that no column of ours has.</summary>
    public const string OtherType = "of type ";

    // The numbers in Arrow's Schema.fbs.
    private const int SchemaFields = 1, SchemaMetadata = 2, TimeZone = 1, UnionTypeIds = 1;
    private const int FieldName = 0, FieldTypeKind = 2, FieldType = 3, FieldChildren = 5, FieldMetadata = 6;
    private const int IntType = 2, FloatType = 3, BinaryType = 4, Utf8Type = 5, BoolType = 6;
    private const int TimestampType = 10, ListType = 12, UnionType = 14, FixedSizeListType = 16;

    private readonly FlatBufferReader buffer;
    private readonly SchemaBudget budget = new();
    private readonly long schema;

    /// <summary>Checks that it is within the limits.</summary>
    public ArrowSchemaReader(FlatBufferReader buffer, long schema)
    {
        (this.buffer, this.schema) = (buffer, schema);
        CheckFields(schema, SchemaFields, SchemaMetadata, depth: 0);
    }

    public ArrowField Read() =>
        new("", "+s", Metadata(schema, SchemaMetadata), [.. buffer.Tables(schema, SchemaFields).Select(Field)]);

    private Dictionary<string, string> Metadata(long table, int field) => buffer.Tables(table, field)
        .DistinctBy(pair => buffer.Text(pair, 0))
        .ToDictionary(pair => buffer.Text(pair, 0), pair => buffer.Text(pair, 1));

    private ArrowField Field(long field) => new(
        buffer.Text(field, FieldName),
        Format(buffer.Byte(field, FieldTypeKind), buffer.Table(field, FieldType)),
        Metadata(field, FieldMetadata),
        [.. buffer.Tables(field, FieldChildren).Select(Field)]);

    /// <summary>A column's type as the C data interface spells it.</summary>
    private string Format(int kind, long type) => kind switch
    {
        IntType when buffer.Int32(type, 0) is (8 or 16 or 32 or 64) and var bits =>
            (buffer.Byte(type, 1) == 0 ? "CSIL" : "csil").Substring(int.Log2(bits / 8), 1),
        FloatType when buffer.Byte(type, 0) is <= 2 and var precision => "efg".Substring(precision, 1),
        BinaryType => "z",
        Utf8Type => "u",
        BoolType => "b",
        ListType => "+l",
        FixedSizeListType => $"+w:{buffer.Int32(type, 0)}",
        _ => $"{OtherType}{kind}",
    };

    /// <param name="table">The schema or a field, with the numbers under which it has children and metadata.</param>
    private void CheckFields(long table, int children, int metadata, int depth)
    {
        foreach (var pair in buffer.Tables(table, metadata))
        {
            budget.AddBytes(2L * sizeof(int) + buffer.Vector(pair, 0, 1).Count + buffer.Vector(pair, 1, 1).Count);
        }
        budget.AddFields(buffer.Vector(table, children, sizeof(int)).Count, depth);
        foreach (var field in buffer.Tables(table, children))
        {
            budget.AddBytes(buffer.Vector(field, FieldName, 1).Count);
            budget.AddBytes(buffer.Byte(field, FieldTypeKind) switch
            {
                TimestampType => buffer.Vector(buffer.Table(field, FieldType), TimeZone, 1).Count,
                UnionType => buffer.Vector(buffer.Table(field, FieldType), UnionTypeIds, sizeof(int)).Count,
                _ => 0,
            });
            CheckFields(field, FieldChildren, FieldMetadata, depth + 1);
        }
    }
}
