namespace TensorInterop;

/// <summary>
/// What a trainer is handed in place of a dataset's stored policy and outcome: <c>schemas/training.md</c>.
/// </summary>
internal sealed class TrainingRules
{
    public const string Legal = "legal", PolicyMask = "policy_mask";
    public const string WithheldPolicy = "withheld_policy", WithheldOutcome = "withheld_outcome";

    private readonly IReadOnlyList<Column> stored;

    public TrainingRules(IReadOnlyList<Column> columns, RecordEncoding encoding)
    {
        (stored, MarksIllegalMoves) = (columns, encoding.Name == "lc0");
        (PolicyWeights, OutcomeWeights) = (Weights("policy_weight"), Weights("value_weight"));
        IsDerived = Has(WithheldPolicy) || Has(WithheldOutcome);
        (Column Column, bool IsAdded)[] derived =
        [
            (new(Legal, DType.Bool, columns[1].Shape), MarksIllegalMoves && !Has(Legal)),
            (new(WithheldPolicy, DType.Float32, columns[1].Shape), ChangesPolicy && !IsDerived),
            (new(WithheldOutcome, DType.Float32, []), OutcomeWeights.Length > 0 && !IsDerived),
        ];
        Columns = [.. columns, .. derived.Where(x => x.IsAdded).Select(x => x.Column)];
    }

    /// <summary>The stored columns, and then those that can be derived from them.</summary>
    public IReadOnlyList<Column> Columns { get; }

    /// <summary>The positions of the columns in which a 0 means that the policy is no label.</summary>
    public int[] PolicyWeights { get; }

    /// <summary>The positions of the columns in which a 0 means that the outcome is unknown.</summary>
    public int[] OutcomeWeights { get; }

    /// <summary>Whether a stored policy is negative or NaN at illegal moves.</summary>
    public bool MarksIllegalMoves { get; }

    public bool ChangesPolicy => MarksIllegalMoves || PolicyWeights.Length > 0;

    /// <summary>Whether the records hold training values already, as those of an export do.</summary>
    public bool IsDerived { get; }

    /// <summary>The columns of an export of these records.</summary>
    public IReadOnlyList<Column> ExportedColumns() => this switch
    {
        { IsDerived: true } => stored,
        { MarksIllegalMoves: true } when Has(Legal) => throw new ArgumentException(
            $"an export of lc0 records has the legal moves as '{Legal}', but these records have a column of that "
            + $"name; leave it out, as `interop convert --drop {Legal}` does"),
        _ => Columns,
    };

    /// <summary>Whether a weight is 0 or -0. A null is not.</summary>
    public static bool IsZero(DType dtype, ReadOnlySpan<byte> weight) => weight is [.. var low, var high]
        && (high == 0 || (high == 0x80 && dtype.IsFloat())) && !low.ContainsAnyExcept((byte)0);

    private bool Has(string name) => stored.Any(column => column.Name == name);

    private int[] Weights(string name) => [.. Enumerable.Range(0, stored.Count).Where(at =>
        stored[at] is { IsScalar: true } column && !column.DType.IsText()
        && (column.Name == name || column.Name == "row_weight"))];
}
