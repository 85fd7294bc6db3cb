"""TorchSharp."""

from interop.formats import lazily

__getattr__ = lazily(
    __name__, read="records", write="records", read_tensor="arrays", write_tensor="arrays"
)
