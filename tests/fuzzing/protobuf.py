"""Mutation of an ONNX message field by field, so that it still parses."""

from google.protobuf.message_factory import GetMessageClass

from interop.models.protos import proto
from tests.fuzzing.mutations import BOUNDARIES, changed, rearranged

_FLOATS = [0, -1, 0.5, 3e38, 1e-45, float("inf"), float("nan")]


def in_onnx(kind, data, change, random):
    top = getattr(proto, kind).FromString(data)
    places = list(_places(top))
    for _ in range(random.choice([1, 1, 2, 3])):
        message, field = random.choice(places)
        if random.random() < 0.15:
            field = random.choice(message.DESCRIPTOR.fields)
        alike = [getattr(holder, each.name) for holder, each in places if each is field]
        _change(message, field, alike, random)
    return top.SerializeToString()


def _places(message):
    for field, value in message.ListFields():
        yield message, field
        if field.message_type:
            for inner in value if _is_list(value) else [value]:
                yield from _places(inner)


def _is_list(value):
    return hasattr(value, "extend")


def _change(message, field, alike, random):
    old = getattr(message, field.name)
    if not _is_list(old):
        if field.message_type or random.random() < 0.1:
            message.ClearField(field.name)
        else:
            setattr(message, field.name, _value(field, old, alike, random))
        return
    alike, items = [item for each in alike for item in each], list(old)
    if items and random.random() < 0.4:
        items = rearranged(items, random)
    else:
        at = random.randrange(len(items) + 1)
        items[at : at + 1] = [_value(field, b"", alike, random)]
    message.ClearField(field.name)
    getattr(message, field.name).extend(items)


def _value(field, old, alike, random):
    """`alike` are the values that this field has elsewhere."""
    if field.message_type:
        return random.choice(alike or [GetMessageClass(field.message_type)()])
    if field.enum_type:
        return random.choice(field.enum_type.values).number
    if field.type == field.TYPE_STRING:
        return random.choice([*alike, "", "\0", "x"])
    if field.type == field.TYPE_BYTES:
        return changed(old, random)
    if field.type in (field.TYPE_FLOAT, field.TYPE_DOUBLE):
        return random.choice(_FLOATS)
    low = 0 if field.type == field.TYPE_UINT64 else -5
    high = 2**31 if field.type == field.TYPE_INT32 else 2**63
    return random.choice([each for each in (*BOUNDARIES, *range(-4, 20)) if low <= each < high])
