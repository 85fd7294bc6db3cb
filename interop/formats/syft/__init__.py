"""Syft, the Unity backend of OpenMined."""

from interop.formats import lazily

__getattr__ = lazily(__name__, read="records", write="records")
