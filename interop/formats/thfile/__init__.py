"""The DiskFile of the TH library, as early TorchSharp wrote it."""
