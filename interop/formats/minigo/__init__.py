"""Minigo's TFRecords of `tf.train.Example`s and its frozen graphs, without TensorFlow."""

from interop.formats.common.declaration import SKIP_BAD, Form, Format, Option, Verb

NET_MARK = b"<minigo>"
_BARE_GRAPH = rb"\n.{1,2}\n\npos_tensor\x12\x0bPlaceholder"
_LAYOUT = Option(
    "layout",
    str,
    None,
    "The order of the axes, if the data does not show it.",
    choices=("nhwc", "nchw"),
    both_ways=True,
)


def has_header(data: bytes) -> bool:
    """Whether it starts with a length under 4 GiB, and with TFRecord's masked CRC-32C of that."""
    if len(data) < 12 or any(data[4:8]):
        return False
    crc = 0xFFFFFFFF ^ int.from_bytes(data[:8], "little")
    for _ in range(64):
        crc = crc >> 1 ^ 0x82F63B78 * (crc & 1)
    crc ^= 0xFFFFFFFF
    return ((crc >> 15 | crc << 17) + 0xA282EAD8) % 2**32 == int.from_bytes(data[8:12], "little")


FORMAT = Format(
    __name__,
    "Minigo's TFRecords and networks",
    Form(
        "records",
        Verb("reader.read", (SKIP_BAD, _LAYOUT)),
        Verb(
            "writer.write",
            (
                _LAYOUT._replace(default="nhwc", help="The order of the axes."),
                Option(
                    "compression", str, None, "By default, by the name.", choices=("zlib", "none")
                ),
                Option("unknown_outcome", float, None, "Write this for an unknown outcome.", "X"),
            ),
        ),
        (".tfrecord", ".zz"),
        lambda probe: has_header(probe.head),
        is_packable=True,
    ),
    Form(
        "model",
        Verb("net.read"),
        suffixes=(".minigo",),
        recognise=lambda probe: probe.head.startswith(NET_MARK) or probe.starts(_BARE_GRAPH),
        is_packable=True,
    ),
)
