namespace TensorInterop;

/// <summary>The symmetries of a square board, numbered as in <c>schemas/order.md</c>.</summary>
public enum Symmetry : byte
{
    Identity, Rot90, Rot180, Rot270, Flip, FlipRot90, FlipRot180, FlipRot270,
}

internal static class Board
{
    public static bool IsSquare(IReadOnlyList<Column> columns) =>
        columns[0].Shape is [_, var height, var width] && height == width && columns[1].Size == (long)width * width + 1;

    /// <summary>The symmetries to draw from, ascending.</summary>
    public static Symmetry[] Allowed(RecordDataset records, IReadOnlyList<Symmetry>? wanted)
    {
        var stated = records.Encoding.Symmetries;
        wanted ??= stated switch
        {
            "dihedral" => Enum.GetValues<Symmetry>(),
            "none" or null => [],
            _ => throw new ArgumentException(
                $"the {records.Encoding.Name} encoding's symmetries is '{stated}'; expected dihedral or none. "
                + "Set Symmetries to those that hold, or to []"),
        };
        if (wanted.All(symmetry => symmetry == Symmetry.Identity))
        {
            return [Symmetry.Identity];
        }
        var fault = stated switch
        {
            _ when !wanted.All(Enum.IsDefined) => "symmetries are numbered from 0 to 7",
            "none" => $"symmetries do not hold in the {records.Encoding.Name} encoding",
            _ when !IsSquare(records.Columns) =>
                $"symmetries need planes [C,N,N] and a policy [N*N+1], "
                + $"found {records.Columns[0]}, {records.Columns[1]}",
            _ => null,
        };
        return fault == null
            ? [.. wanted.Distinct().Order()]
            : throw new ArgumentException($"{fault}; set Symmetries = []");
    }

    /// <summary>The row and column that a point of the turned board comes from.</summary>
    public static (int Row, int Column) Source(this Symmetry symmetry, int side, int r, int c)
    {
        var m = side - 1;
        return symmetry switch
        {
            Symmetry.Identity => (r, c),
            Symmetry.Rot90 => (c, m - r),
            Symmetry.Rot180 => (m - r, m - c),
            Symmetry.Rot270 => (m - c, r),
            Symmetry.Flip => (c, r),
            Symmetry.FlipRot90 => (m - r, c),
            Symmetry.FlipRot180 => (m - c, m - r),
            _ => (r, m - c),
        };
    }
}
