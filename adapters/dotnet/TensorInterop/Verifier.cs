using System.Text.Json;

namespace TensorInterop;

/// <summary>The C# side of <c>interop verify</c>; <c>schemas/verify.md</c> defines the exchange.</summary>
public static class Verifier
{
    /// <summary>Reads the records, writes the trace, and returns the report as JSON.</summary>
    /// <param name="stream">
    /// The address of an Arrow C stream of the records, or of an export's side columns; otherwise 0.
    /// </param>
    public static string Verify(string route, string path, long stream, string tracePath)
    {
        using var arrow = stream == 0 ? null : new ArrowStream((nint)stream);
        using var trace = new BinaryWriter(File.Create(tracePath));
        IRecordSource source = route == "arrow" && arrow != null
            ? new ArrowRecords(arrow)
            : new TorchSharpExport(path, arrow);
        var report = new Dictionary<string, object>
        {
            ["runtime"] = $".NET {Environment.Version}",
            ["library"] = source is ArrowRecords ? "our C stream reader" : "our reader (not TorchSharp)",
        };
        try
        {
            var digest = Digest.Of(source, trace.Write);
            report["records"] = digest.Records;
            report["columns"] = digest.Columns;
        }
        catch (InexactValueException e)
        {
            report["inexact"] = new { column = e.Column, record = e.Record };
        }
        return JsonSerializer.Serialize(report);
    }
}
