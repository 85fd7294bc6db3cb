"""Named NumPy arrays, the middle form of every tensor format."""
