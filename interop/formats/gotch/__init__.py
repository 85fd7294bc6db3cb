"""gotch, the Go bindings to libtorch."""

from interop.formats import lazily

__getattr__ = lazily(__name__, read="records", write="records")
