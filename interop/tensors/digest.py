"""The fingerprint of a set of tensors (`schemas/tensors.md`)."""

import hashlib
from collections.abc import Iterable, Mapping
from typing import Any

from interop.tensors.dtypes import Array, sha256


def describe(tensors: Mapping[str, Array]) -> list[dict[str, Any]]:
    return [
        {
            "name": name,
            "dtype": array.dtype.name,
            "shape": list(array.shape),
            "sha256": sha256(array),
        }
        for name, array in tensors.items()
    ]


def signature_of(described: Mapping[str, Any]) -> str:
    return f"{described['dtype']}[{','.join(map(str, described['shape']))}]"


def digest_of(descriptions: Iterable[Mapping[str, Any]]) -> str:
    lines = (f"{each['sha256']} {signature_of(each)} {each['name']}\0" for each in descriptions)
    return hashlib.sha256(b"".join(sorted(line.encode() for line in lines))).hexdigest()
