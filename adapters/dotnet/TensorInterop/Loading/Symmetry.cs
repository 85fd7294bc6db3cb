namespace TensorInterop;

/// <summary>
/// The symmetries of a board, numbered as in <c>schemas/order.md</c>. Where an encoding has tables,
/// <c>(Symmetry)k</c> is the k-th, from 1.
/// </summary>
public enum Symmetry : byte
{
    Identity, Rot90, Rot180, Rot270, Flip, FlipRot90, FlipRot180, FlipRot270,
}
