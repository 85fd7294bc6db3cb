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
        // A changed value is to be located by the trace, so it must not end the reading.
        IRecordSource source = route == "arrow" && arrow != null
            ? new ArrowRecords(arrow) { Checksums = false }
            : new TorchSharpExport(path, arrow) { Checksums = false };
        var report = Report(source is ArrowRecords);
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

    /// <summary>Performs one task, given as JSON, and returns its result or its error as JSON.</summary>
    public static string Perform(string task, Func<string, IArrowFile> open)
    {
        var report = Report(fromArrow: false);
        try
        {
            var request = Request.Parse(task);
            report = Report(request.Route == "arrow");
            foreach (var (key, value) in new Tasks(request, open).Perform())
            {
                report[key] = value;
            }
        }
        catch (Exception e)
        {
            report["error"] = e.Message;
        }
        return JsonSerializer.Serialize(report, Files.Json);
    }

    private static Dictionary<string, object> Report(bool fromArrow) => new()
    {
        ["runtime"] = $".NET {Environment.Version}",
        ["library"] = fromArrow ? "our C stream reader" : "our reader (not TorchSharp)",
    };
}
