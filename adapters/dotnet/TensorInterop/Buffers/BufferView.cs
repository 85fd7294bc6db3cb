using System.Text.Json;
using System.Text.Json.Serialization;

namespace TensorInterop;

/// <summary>Which records of a replay buffer an epoch has. Its JSON is that of <c>schemas/buffer.md</c>.</summary>
/// <param name="Writers">The last time of each writer, by its number in hexadecimal.</param>
public sealed record BufferView(
    [property: JsonPropertyName("records")] long Records,
    [property: JsonPropertyName("first")] BufferPosition First,
    [property: JsonPropertyName("writers")] IReadOnlyDictionary<string, long> Writers)
{
    internal static BufferView Of(List<BufferWrite> writes) => new(
        writes.Sum(write => (long)write.Rows),
        new(writes[0].Entry.Time, $"{writes[0].Entry.Writer:x16}", writes[0].Skipped),
        writes.GroupBy(x => x.Entry.Writer).ToDictionary(x => $"{x.Key:x16}", x => x.Last().Entry.Time));

    internal static List<BufferWrite> Newest(List<BufferWrite> writes, long count)
    {
        var first = writes.Count;
        while (first > 0 && count > 0)
        {
            count -= writes[--first].Rows;
        }
        var newest = writes[first..];
        if (count < 0)
        {
            newest[0] = newest[0] with { Skipped = newest[0].Skipped - (int)count };
        }
        return newest;
    }

    /// <summary>This view's writes, or none if some have been retired.</summary>
    internal List<BufferWrite> Among(List<BufferWrite> all)
    {
        var first = (First.Time, Convert.ToInt64(First.Writer, 16));
        var writes = all.FindAll(x => x.Entry.Id.CompareTo(first) >= 0
            && Writers.TryGetValue($"{x.Entry.Writer:x16}", out var last) && x.Entry.Time <= last);
        var isWhole = writes is [var head, ..] && head.Entry.Id == first && First.Row >= 0 && First.Row < head.Rows
            && writes.Sum(write => (long)write.Rows) - First.Row == Records;
        return isWhole ? Newest(writes, Records) : [];
    }
}

/// <summary>A record of a replay buffer: its write's time and writer, and its row in that write.</summary>
[JsonConverter(typeof(AsList))]
public sealed record BufferPosition(long Time, string Writer, int Row)
{
    private sealed class AsList : JsonConverter<BufferPosition>
    {
        public override BufferPosition Read(ref Utf8JsonReader reader, Type type, JsonSerializerOptions options) =>
            JsonSerializer.Deserialize<JsonElement[]>(ref reader) is [var time, var writer, var row]
                ? new(time.GetInt64(), writer.ToString(), row.GetInt32())
                : throw new JsonException("expected a time, a writer and a row");

        public override void Write(Utf8JsonWriter writer, BufferPosition value, JsonSerializerOptions options) =>
            JsonSerializer.Serialize(writer, new object[] { value.Time, value.Writer, value.Row });
    }
}
