"""NumPy archives."""

from interop.formats import lazily

__getattr__ = lazily(__name__, read="records", write="records", recognise_members="records")
