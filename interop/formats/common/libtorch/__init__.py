"""libtorch's archives, which PyTorch and gotch both write."""
