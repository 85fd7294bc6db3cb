"""What the formats share whose architecture is source code: TorchSharp and gotch."""
