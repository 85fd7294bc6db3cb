namespace TensorInterop;

/// <summary>
/// Checks that an array of the C data interface agrees with its schema and its parent. All that is left to
/// trust is that a buffer is as long as its own array says.
/// </summary>
internal static unsafe class ArrowLayout
{
    /// <summary>Far more than a batch holds, and few enough that no position within a tensor overflows.</summary>
    private const long MostValues = 1L << 37;

    /// <param name="rows">How many must be there after the array's offset.</param>
    public static void Require(ArrowArray* array, string name, long rows, int buffers, int children)
    {
        var sound = array != null
            && array->Offset is >= 0 and <= MostValues && array->Length is >= 0 and <= MostValues
            && array->Length >= rows
            && array->BufferCount == buffers && array->Buffers != null
            && (array->NullCount <= 0 || array->Buffers[0] != null)
            && (buffers == 1 || rows == 0 || array->Buffers[1] != null)
            && array->ChildCount == children && (children == 0 || array->Children != null);
        if (!sound)
        {
            throw Damaged(name);
        }
    }

    /// <summary>Where each of these rows of lists or text starts, and where the last ends.</summary>
    public static ReadOnlySpan<int> Offsets(ArrowArray* array, string name, long first, int rows)
    {
        if (rows == 0)
        {
            return [0];
        }
        var all = (int*)array->Buffers[1] + array->Offset;
        var offsets = new ReadOnlySpan<int>(all + first, rows + 1);
        var sound = offsets[0] >= 0 && offsets[rows] <= all[array->Length];
        for (var row = 0; row < rows; row++)
        {
            sound &= offsets[row] <= offsets[row + 1];
        }
        return sound ? offsets : throw Damaged(name);
    }

    public static InvalidDataException Damaged(string name) =>
        new(Files.Damaged($"the Arrow buffers of {name} do not hold its values"));
}
