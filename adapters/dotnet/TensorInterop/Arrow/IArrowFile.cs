namespace TensorInterop;

/// <summary>
/// An Arrow IPC file that some Arrow library opens, and hands over through the C data interface. That
/// interface carries no buffer sizes, so an implementation must validate a batch before it exports it.
/// </summary>
public interface IArrowFile
{
    /// <summary>The number of rows in each batch.</summary>
    int[] CountRows();

    /// <summary>Fills in the <c>ArrowSchema</c> at <paramref name="address"/>.</summary>
    void ExportSchema(nint address);

    /// <summary>Fills in the <c>ArrowArray</c> at <paramref name="address"/>.</summary>
    void ExportBatch(int batch, nint address);
}
