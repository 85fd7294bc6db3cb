"""Any `Example`, however it is spelled, through protobuf."""

from typing import Any

import numpy as np
from google.protobuf import descriptor_pb2, message_factory
from google.protobuf.message import DecodeError

from interop.formats.common.protobuf import DELIMITED, MAX_ITEMS, fields
from interop.records.dense import Array

_Field = descriptor_pb2.FieldDescriptorProto
_ONE, _MANY = _Field.LABEL_OPTIONAL, _Field.LABEL_REPEATED
_MESSAGES: dict[str, dict[str, tuple[Any, Any]]] = {
    "Example": {"features": (_ONE, "Features")},
    "Features": {"entries": (_MANY, "Entry")},
    "Entry": {"key": (_ONE, _Field.TYPE_BYTES), "value": (_ONE, "Feature")},
    "Feature": {"bytes": (_ONE, "Bytes"), "floats": (_ONE, "Floats"), "ints": (_ONE, "Ints")},
    "Bytes": {"items": (_MANY, _Field.TYPE_BYTES)},
    "Floats": {"items": (_MANY, _Field.TYPE_FIXED32)},  # As bits, which keeps a NaN's payload.
    "Ints": {"items": (_MANY, _Field.TYPE_INT64)},
}
"""TensorFlow's, with their fields numbered from 1."""


def _example_class() -> Any:
    file = descriptor_pb2.FileDescriptorProto(name="example.proto")
    for name, members in _MESSAGES.items():
        message = file.message_type.add(name=name)
        for number, (member, (label, kind)) in enumerate(members.items(), 1):
            typed: Any = {"type_name" if kind in _MESSAGES else "type": kind}
            message.field.add(name=member, number=number, label=label, **typed)
        if name == "Feature":
            message.oneof_decl.add(name="kind")
            for field in message.field:
                field.oneof_index = 0
    return message_factory.GetMessages([file])["Example"]


_Example = _example_class()


def parse_example(message: bytes) -> dict[str, Any]:
    """The values under each key. A `ValueError` if the message is malformed."""
    try:
        _require_few(message, _Example.DESCRIPTOR)
        entries = _Example.FromString(message).features.entries
    except DecodeError as error:
        raise ValueError("a field is malformed or runs past the end") from error
    return {entry.key.decode(): _values(entry.value) for entry in entries}


def _values(feature: Any) -> list[bytes] | Array:
    if feature.HasField("floats"):
        return np.array(feature.floats.items, np.uint32).view(np.float32)
    if feature.HasField("ints"):
        return np.array(feature.ints.items, np.int64)
    return list(feature.bytes.items)


def _require_few(message: bytes, kind: Any) -> None:
    """Counted first, since protobuf spends many times an item's size on it, without a limit."""
    items = 0
    for number, wire_type, value in fields(message) if len(message) > MAX_ITEMS else ():
        content = value if wire_type == DELIMITED else b""
        field = kind.fields_by_number.get(number)
        is_packed = content and field and field.type == _Field.TYPE_INT64
        items += max(1, int((np.frombuffer(content, np.int8) >= 0).sum())) if is_packed else 1
        if items > MAX_ITEMS:
            raise ValueError(f"a list has more than the limit of {MAX_ITEMS:,} items")
        if field and field.message_type:
            _require_few(content, field.message_type)
