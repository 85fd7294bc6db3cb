"""Arrays to and from ND4J's CPU backend, through JPype. Every function starts a JVM if need be.

Only ND4J's own classes are called, so a JVM that you started needs none of ours.
"""

import os
from collections.abc import Mapping
from importlib.util import find_spec
from typing import TYPE_CHECKING, Any

import numpy as np

from interop.errors import InteropError
from interop.formats.dl4j.datasets import is_null_mask
from interop.limits import MAX_RANK
from interop.runtimes.languages import Jvm
from interop.sequences.dataset import Sequences
from interop.tensors.dtypes import DTYPES, Array, signature
from interop.tensors.live import as_array, as_torch
from interop.tensors.nd4j import TYPES, java_class, view_of

if TYPE_CHECKING:
    import torch

_GROUPS = ("features", "labels", "features_masks", "labels_masks")
_SPELLED = {dtype: spelling for dtype, (spelling, _) in TYPES.items()}


def start(*options: str) -> None:
    """Start a JVM with ND4J, DL4J and the Java adapter, unless one is running.

    `options` are such as `-Xmx8g`. What you gave to `jpype.addClassPath` is on its path too.
    """
    if not find_spec("jpype"):
        raise InteropError("no Python bridge: run `pip install jpype1`")
    import jpype

    if jpype.isJVMStarted():
        return
    from interop.runtimes.host_jvm import OPTIONS

    runtime = Jvm()
    if missing := runtime.missing():
        raise InteropError("; ".join(missing))
    os.environ.update(runtime.environment())  # That is where JPype looks for the JVM.
    ours = map(str, runtime.classpath(runtime.built))
    theirs = filter(None, jpype.getClassPath().split(os.pathsep))
    jpype.startJVM(*OPTIONS, *options, classpath=[*ours, *theirs])


def to_indarray(array: Any, copy: bool = False) -> Any:
    """An `INDArray` that is a view of a NumPy array or a torch tensor: writes show on both sides.

    It is one bulk copy instead if `copy` is set, or if the array is read-only, unaligned,
    byte-swapped, or neither row-major nor column-major. Either way the `INDArray`, and every view
    that ND4J makes of it, keeps the memory alive until Java collects it.
    """
    source = as_array(array)
    if source.dtype.name not in _SPELLED or source.ndim > MAX_RANK:
        raise InteropError(
            f"ND4J cannot hold {signature(source)}; it has {', '.join(_SPELLED)} "
            f"and up to {MAX_RANK} axes"
        )
    nd4j = _java("org.nd4j.linalg.factory.Nd4j")
    kind = _java("org.nd4j.linalg.api.buffer.DataType").valueOf(_SPELLED[source.dtype.name])
    import jpype
    import jpype.nio

    shape = jpype.JLong[:](source.shape)
    if not source.size:
        return nd4j.create(kind, shape)
    flags = source.flags
    order = "f" if flags.f_contiguous and not flags.c_contiguous else "c"
    if copy or not (flags.behaved and flags.forc and source.dtype.isnative):
        source = source.astype(DTYPES[source.dtype.name], order="F" if order == "f" else "C")

    # The buffer holds the array, and the pointer holds the buffer. It is of the first byte alone,
    # because Java's buffers end at 2 GiB and its pointers do not.
    anchor = jpype.nio.convertToDirectBuffer(source.ravel("A").view(np.uint8)[:1])
    length = jpype.JLong(source.size)
    pointer = _java("org.bytedeco.javacpp.BytePointer")(anchor).capacity(length)
    data, letter = nd4j.createBuffer(pointer, length, kind), jpype.JChar(order)
    return nd4j.create(data, shape, nd4j.getStrides(shape, letter), jpype.JLong(0), letter, kind)


def to_numpy(indarray: Any, copy: bool = False) -> Array:
    """A writable view of an `INDArray` of any order, or of a view of one, with the same strides.

    The result keeps the `INDArray` alive, and from then on `close()` leaves its memory to the
    collector. It is one bulk copy instead if `copy` is set, or if the array is attached to a
    workspace, whose memory will be used again.
    """
    start()
    return view_of(indarray, copy)


def to_torch(indarray: Any, copy: bool = False) -> "torch.Tensor":
    """A view or a copy, as from `to_numpy`. The tensor's storage keeps the `INDArray` alive."""
    return as_torch(to_numpy(indarray, copy))


def to_dataset(
    features: Any,
    labels: Any = None,
    features_mask: Any = None,
    labels_mask: Any = None,
    *,
    copy: bool = False,
) -> Any:
    """A `DataSet` of these arrays, each a view or a copy as from `to_indarray`.

    `features` may instead be a `Sequences`, which is padded once, or what its `to_numpy` gives.
    """
    groups = _indarrays((features, labels, features_mask, labels_mask), copy)
    if len(groups[0]) != 1 or len(groups[1]) > 1:
        raise InteropError(
            f"a DataSet has one input and one output, not {len(groups[0])} and {len(groups[1])}; "
            "use to_multidataset"
        )
    return _java("org.nd4j.linalg.dataset.DataSet")(*(next(iter(each), None) for each in groups))


def to_multidataset(
    features: Any,
    labels: Any = None,
    features_masks: Any = None,
    labels_masks: Any = None,
    *,
    copy: bool = False,
) -> Any:
    """As `to_dataset`, but each argument may be a list of arrays, with None for an absent mask."""
    groups = _indarrays((features, labels, features_masks, labels_masks), copy)
    of_arrays = _java("org.nd4j.linalg.api.ndarray.INDArray")[:]
    return _java("org.nd4j.linalg.dataset.MultiDataSet")(
        *(of_arrays(each) if each else None for each in groups)
    )


def from_dataset(dataset: Any, copy: bool = False) -> dict[str, list[Array | None]]:
    """A `DataSet` or `MultiDataSet` as the lists that `Sequences.to_numpy` gives.

    Each array is a view or a copy, and is kept alive, as from `to_numpy`.
    """
    if isinstance(dataset, _java("org.nd4j.linalg.dataset.api.DataSet")):
        dataset = dataset.toMultiDataSet()
    if not isinstance(dataset, _java("org.nd4j.linalg.dataset.api.MultiDataSet")):
        raise InteropError(f"expected a DataSet or a MultiDataSet, found {type(dataset).__name__}")

    def arrays(group: Any) -> list[Array | None]:
        return [None if each is None else to_numpy(each, copy) for each in group or ()]

    def masks(group: Any, count: int) -> list[Array | None]:
        found = arrays(group) or [None] * count
        return [None if mask is None or is_null_mask(mask) else mask for mask in found]

    features, labels = arrays(dataset.getFeatures()), arrays(dataset.getLabels())
    return {
        "features": features,
        "labels": labels,
        "features_masks": masks(dataset.getFeaturesMaskArrays(), len(features)),
        "labels_masks": masks(dataset.getLabelsMaskArrays(), len(labels)),
    }


def _indarrays(given: tuple[Any, ...], copy: bool) -> list[list[Any]]:
    """The four groups. One that has no array is empty."""
    if isinstance(given[0], Sequences | Mapping):
        if any(each is not None for each in given[1:]):
            raise InteropError("sequences bring their own labels and masks; pass nothing else")
        padded = given[0].to_numpy() if isinstance(given[0], Sequences) else given[0]
        given = tuple(map(padded.get, _GROUPS))
    listed = [list(each) if isinstance(each, list | tuple) else [each] for each in given]
    groups = [group if any(each is not None for each in group) else [] for group in listed]
    for role, streams, masks in zip(_GROUPS, groups, groups[2:], strict=False):
        if masks and len(masks) != len(streams):
            raise InteropError(
                f"expected a mask or None for each of {len(streams)} {role}, found {len(masks)}"
            )
    return [[None if a is None else to_indarray(a, copy) for a in group] for group in groups]


def _java(name: str) -> Any:
    start()
    return java_class(name)
