using System.Runtime.CompilerServices;
using System.Runtime.InteropServices;
using System.Runtime.Intrinsics;

namespace TensorInterop;

/// <summary>Stored records with the training values as their policy and outcome. It owns those records.</summary>
/// <param name="columns">The first of <see cref="TrainingRules.Columns"/>, or all of them.</param>
internal sealed class TrainingBatch(TrainingRules rules, IReadOnlyList<Column> columns, StoredBatch stored)
    : StoredBatch(columns, stored.Count)
{
    private const int Policy = 1, Outcome = 2;

    private delegate bool ReadRow(int row, out ReadOnlySpan<byte> value);

    private delegate void FillRow(int row, ReadOnlySpan<float> policy, Span<byte> value);

    /// <summary>Whether the row's policy is a label.</summary>
    public bool HasPolicy(int row) => !HasZero(rules.PolicyWeights, row);

    public override void Dispose() => stored.Dispose();

    protected override IColumnReader Open(int index) => index switch
    {
        Policy when rules.ChangesPolicy => FromPolicy(index, FillPolicy),
        Outcome => OutcomeWhere(isWithheld: false),
        _ when index < stored.Columns.Count => stored[index],
        _ => Columns[index].Name switch
        {
            TrainingRules.Legal => FromPolicy(index, FillLegal),
            TrainingRules.WithheldPolicy => FromPolicy(index, FillWithheld),
            _ => OutcomeWhere(isWithheld: true),
        },
    };

    [MethodImpl(MethodImplOptions.AggressiveOptimization)]
    private static void FillLegal(int row, ReadOnlySpan<float> policy, Span<byte> bits)
    {
        var vectors = MemoryMarshal.Cast<float, Vector256<float>>(policy);
        for (var i = 0; i < vectors.Length; i++)
        {
            bits[i] = (byte)IsLegal(vectors[i]).ExtractMostSignificantBits();
        }
        bits[vectors.Length..].Clear();
        for (var i = 8 * vectors.Length; i < policy.Length; i++)
        {
            bits[^1] |= (byte)(policy[i] >= 0 ? 1 << (i & 7) : 0);
        }
    }

    [MethodImpl(MethodImplOptions.AggressiveOptimization)]
    private static void ZeroIllegal(ReadOnlySpan<float> policy, Span<float> target)
    {
        var vectors = MemoryMarshal.Cast<float, Vector256<float>>(policy);
        var targets = MemoryMarshal.Cast<float, Vector256<float>>(target);
        for (var i = 0; i < vectors.Length; i++)
        {
            targets[i] = vectors[i] & IsLegal(vectors[i]);
        }
        for (var i = 8 * vectors.Length; i < policy.Length; i++)
        {
            target[i] = policy[i] >= 0 ? policy[i] : 0;
        }
    }

    [MethodImpl(MethodImplOptions.AggressiveInlining)]
    private static Vector256<float> IsLegal(Vector256<float> policy) =>
        Vector256.GreaterThanOrEqual(policy, Vector256<float>.Zero);

    private void FillPolicy(int row, ReadOnlySpan<float> policy, Span<byte> value)
    {
        if (!HasPolicy(row))
        {
            value.Clear();
        }
        else if (rules.MarksIllegalMoves)
        {
            ZeroIllegal(policy, MemoryMarshal.Cast<byte, float>(value));
        }
        else
        {
            MemoryMarshal.AsBytes(policy).CopyTo(value);
        }
    }

    /// <summary>A training value has either the stored bits or none, so their difference is what it replaced.</summary>
    private void FillWithheld(int row, ReadOnlySpan<float> policy, Span<byte> value)
    {
        FillPolicy(row, policy, value);
        var bits = MemoryMarshal.Cast<byte, int>(value);
        for (var i = 0; i < bits.Length; i++)
        {
            bits[i] ^= BitConverter.SingleToInt32Bits(policy[i]);
        }
    }

    private Reader FromPolicy(int index, FillRow fill)
    {
        // Opening the policy proves that its file has so many values, so it comes before the allocation.
        var (policies, bytes) = (stored[Policy], new byte[Columns[index].Bytes]);
        return new((int row, out ReadOnlySpan<byte> value) =>
        {
            policies.TryRead(row, out var policy);
            fill(row, MemoryMarshal.Cast<byte, float>(policy), bytes);
            value = bytes;
            return true;
        });
    }

    private Reader OutcomeWhere(bool isWithheld) => new((int row, out ReadOnlySpan<byte> value) =>
        stored[Outcome].TryRead(row, out value) && !float.IsNaN(BitConverter.ToSingle(value))
        && HasZero(rules.OutcomeWeights, row) == isWithheld);

    private bool HasZero(int[] weights, int row)
    {
        foreach (var index in weights)
        {
            if (stored[index].TryRead(row, out var weight) && TrainingRules.IsZero(Columns[index].DType, weight))
            {
                return true;
            }
        }
        return false;
    }

    private sealed class Reader(ReadRow read) : IColumnReader
    {
        public bool TryRead(int row, out ReadOnlySpan<byte> value) => read(row, out value);
    }
}
