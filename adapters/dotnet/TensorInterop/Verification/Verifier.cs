using System.Text.Json;

namespace TensorInterop;

/// <summary>
/// The C# side of <c>interop verify</c>, which finds it by reflection. <c>schemas/verify.md</c> defines the exchange.
/// </summary>
internal static class Verifier
{
    /// <summary>Reads the records, writes the trace, and returns the report as JSON.</summary>
    /// <param name="stream">The address of an Arrow C stream of the records, or 0 if they are an export.</param>
    public static string Verify(string path, long stream, string tracePath)
    {
        using var arrow = stream == 0 ? null : new ArrowStream((nint)stream);
        using var trace = new BinaryWriter(File.Create(tracePath));
        // A changed value is to be located by the trace, so it must not end the reading.
        IRecordSource source = arrow != null
            ? new TrainingSource(new ArrowRecords(arrow) { Checksums = false })
            : new TorchSharpExport(path) { Checksums = false };
        var report = Report(fromArrow: arrow != null);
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

    /// <summary>The same columns, with the training values as the policy and the outcome.</summary>
    private sealed class TrainingSource(IStoredSource records) : IStoredSource
    {
        private readonly TrainingRules rules = new(records.Columns, records.Encoding);

        public IReadOnlyList<Column> Columns => records.Columns;

        public RecordEncoding Encoding => records.Encoding;

        public IEnumerable<RecordBatch> ReadBatches() => Widening.Copies(this, ArrowRecords.BatchRows);

        public IEnumerable<StoredBatch> ReadStored() =>
            records.ReadStored().Select(stored => new TrainingBatch(rules, Columns, stored));
    }
}
