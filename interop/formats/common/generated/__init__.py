"""What the formats share whose architecture is source code: PyTorch, TorchSharp and gotch."""
