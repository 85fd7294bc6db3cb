"""DL4J and ND4J."""

from interop.formats import lazily

__getattr__ = lazily(
    __name__, read="records", write="records", read_array="arrays", write_array="arrays"
)
