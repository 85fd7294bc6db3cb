"""The PyTorch functions that become operators.

A reader has the parameters of its function, with a `Value` for each tensor and computed number.
"""

from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np

from interop.formats.torch.sites import Site, require_default
from interop.models import layers
from interop.models.refusals import require
from interop.models.values import Value

Reader = Callable[..., Any]
_END = 2**63 - 1
_UNARY = (
    "Abs Acos Asin Atan Ceil Cos Cosh Erf Exp Floor Log Neg Reciprocal Round Sign Sin Sinh Sqrt Tan"
)
_COMPARISONS = {
    **{"eq": "Equal", "gt": "Greater", "ge": "GreaterOrEqual", "lt": "Less", "le": "LessOrEqual"},
    **{"greater": "Greater", "less": "Less"},
}
_BINARY = {
    **{"add": "Add", "sub": "Sub", "mul": "Mul", "pow": "Pow", "matmul": "MatMul", "bmm": "MatMul"},
    **{"mm": "MatMul", "maximum": "Max", "minimum": "Min", "truediv": "Div", "true_divide": "Div"},
}
_LOGICAL = ("And", "Or", "Xor")


def _unary(kind: str, site: Site, input: Value) -> Value:
    return site.op(kind, site.cast(input))


def _binary(kind: str, site: Site, input: Any, other: Any, alpha: float = 1) -> Value:
    if kind == "Add" and type(other) is int and other == 0:  # Python's `sum` starts so.
        return site.cast(input)
    kind = {"Add": "Or", "Mul": "And"}.get(kind, kind) if site.dtype == "bool" else kind
    second = site.cast(other) if alpha == 1 else site.op("Mul", site.cast(other), alpha)
    return site.op(kind, site.cast(input), second)


def _mirrored(reader: Reader, site: Site, input: Any, other: Any) -> Value:
    return reader(site, other, input)


def _divide(site: Site, input: Any, other: Any, rounding_mode: str | None = None) -> Value:
    if site.dtype.startswith("int"):
        whole = site.cast(input)
        if rounding_mode == "floor":
            whole = site.op("Sub", whole, site.op("Mod", whole, site.cast(other)))
        return site.op("Div", whole, site.cast(other))
    require(rounding_mode != "trunc", "rounding_mode='trunc' is not supported for floats")
    quotient = _binary("Div", site, input, other)
    return site.op("Floor", quotient) if rounding_mode else quotient


def _compare(kind: str, site: Site, input: Value, other: Any) -> Value:
    theirs = other.dtype if isinstance(other, Value) else np.asarray(other).dtype.name
    kinds = [np.dtype(each).kind for each in (input.dtype, theirs)]
    dtype = input.dtype if kinds[0] == "f" else "float32" if "f" in kinds else "int64"
    return site.op(kind, site.cast(input, dtype), site.cast(other, dtype))


def _logical(kind: str, site: Site, *inputs: Any) -> Value:
    return site.op(kind if site.dtype == "bool" else f"Bitwise{kind}", *map(site.cast, inputs))


def _where(site: Site, condition: Value, input: Any, other: Any) -> Value:
    chosen = [site.cast(x, "int32" if site.dtype == "bool" else None) for x in (input, other)]
    return site.cast(site.op("Where", condition, *chosen))


def _clamp(site: Site, input: Value, min: Any = None, max: Any = None) -> Value:
    if any(isinstance(end, Value) for end in (min, max)):
        raised = site.cast(input) if min is None else _binary("Max", site, input, min)
        return raised if max is None else _binary("Min", site, raised, max)
    return site.op("Clip", site.cast(input), min, max)


def _axes(x: Value, dim: Any) -> list[int]:
    return sorted(map(x.axis, [] if dim is None else np.ravel(dim).tolist())) or [*range(x.rank)]


def _reduce(
    kind: str, site: Site, input: Value, dim: Any = None, keepdim: Any = False, **named: Any
) -> Value:
    axes, keeps = _axes(input, named.get("axis", dim)), bool(named.get("keepdims", keepdim))
    pool = {"ReduceMean": layers.GlobalAvgPool(), "ReduceMax": layers.GlobalMaxPool()}.get(kind)
    if pool and (input.dtype, input.rank, axes) == ("float32", 4, [2, 3]):
        [pooled] = site.add(pool, input)
        return pooled if keeps else site.op("Flatten", pooled)
    x = site.cast(site.cast(input), "int32" if site.dtype == "bool" else None)
    return site.cast(site.op(kind, x, axes, keepdims=int(keeps)))


def _place(kind: str, site: Site, input: Value, dim: Any = None, keepdim: bool = False) -> Value:
    x = site.op("Reshape", input, [-1]) if dim is None else input
    return site.op(kind, x, axis=dim or 0, keepdims=int(keepdim))


def _extreme(end: str, site: Site, input: Value, dim: Any = None, keepdim: bool = False) -> Any:
    if isinstance(dim, Value):
        return _binary(end, site, input, dim)
    values = _reduce(f"Reduce{end}", site, input, dim, keepdim)
    return values if dim is None else [values, _place(f"Arg{end}", site, input, dim, keepdim)]


def _variance(
    site: Site,
    input: Value,
    dim: Any = None,
    unbiased: Any = True,
    keepdim: bool = False,
    correction: Any = None,
) -> Value:
    dim, unbiased = (None, dim) if isinstance(dim, bool) else (dim, unbiased)
    axes = _axes(input, dim)
    centred = site.op("Sub", input, site.op("ReduceMean", input, axes))
    count = site.op("ReduceProd", site.op("Gather", site.op("Shape", input), axes), keepdims=0)
    freedom = site.op(
        "Sub", site.cast(count), float(unbiased if correction is None else correction)
    )
    found = site.op(
        "Div", site.op("ReduceSumSquare", centred, axes, keepdims=int(keepdim)), freedom
    )
    return site.op("Sqrt", found) if site.call.kind == "std" else found


def _norm(
    site: Site, input: Value, p: Any = 2, dim: Any = None, keepdim: bool = False, **_: Any
) -> Value:
    require(p in (1, 2, "fro"), f"p={p!r} is not supported")
    return _reduce("ReduceL1" if p == 1 else "ReduceL2", site, input, dim, keepdim)


def _normalize(
    site: Site, input: Value, p: float = 2, dim: Any = 1, eps: float = 1e-12, **_: Any
) -> Value:
    return site.op("Div", input, site.op("Clip", _norm(site, input, p, dim, True), eps))


def _softmax(kind: str, site: Site, input: Value, dim: Any = None, *_: Any, **__: Any) -> Value:
    return site.op(
        kind, site.cast(input), axis=int(input.rank not in (1, 3)) if dim is None else dim
    )


def _reshape(site: Site, input: Value, *_: Any, **__: Any) -> Value:
    """By the result, whichever function made it."""
    require(input.dtype == site.dtype, "it takes the bits for another type")
    numbers = [sizes[0] if len(set(sizes)) == 1 else None for sizes in site.sizes]
    before = site.trace.sizes_of(input)
    kept = [
        at for at, pair in enumerate(zip(site.sizes, before, strict=False)) if pair[0] == pair[1]
    ]
    if len(kept) == len(numbers) == input.rank:
        return input
    if len(numbers) == 2 and 0 in kept and input.rank > 2:
        return site.op("Flatten", input)
    wanted: list[Any] = [0 if n is None and at in kept else n for at, n in enumerate(numbers)]
    free = [at for at, n in enumerate(wanted) if n is None]
    for at in free:
        wanted[at] = site.trace.number(site.sizes[at]) if free[1:] else -1
    return site.op("Reshape", input, site.listed(wanted))


def _permute(site: Site, input: Value, *axes: Any, dims: Any = None) -> Value:
    return site.permuted(input, *map(input.axis, np.ravel(axes or dims).tolist()))


def _transpose(site: Site, input: Value, dim0: int, dim1: int) -> Value:
    order = list(range(input.rank))
    order[dim0], order[dim1] = order[dim1], order[dim0]
    return site.permuted(input, *order)


def _concat(site: Site, tensors: Any, dim: int = 0, axis: int | None = None) -> Value:
    parts, axis = list(map(site.cast, tensors)), dim if axis is None else axis
    if site.call.kind == "stack":
        parts = [site.op("Unsqueeze", part, [axis]) for part in parts]
    return site.op("Concat", *parts, axis=axis) if parts[1:] else parts[0]


def _split(site: Site, input: Value, _: Any = None, dim: int = 0, **__: Any) -> Any:
    sizes = [tuple(each.shape[dim] for each in seen) for seen in site.results]
    lengths = site.listed(list(map(site.trace.number, sizes)))
    return site.builder.op_all(site.name, "Split", len(sizes), input, lengths, axis=dim)


def _sliced(site: Site, x: Value, axis: int, part: slice) -> Value:
    start, end = part.start or 0, _END if part.stop is None else part.stop
    if (start, end, part.step or 1) == (0, _END, 1):
        return x
    return site.op("Slice", x, site.listed([start]), site.listed([end]), [axis], [part.step or 1])


def _index(site: Site, x: Value, index: Any) -> Value:
    parts = list(index) if isinstance(index, tuple) else [index]
    tensors = [p for p in parts if isinstance(p, tuple) or (isinstance(p, Value) and p.rank)]
    require(
        not any(isinstance(p, bool) or getattr(p, "dtype", "") == "bool" for p in parts),
        "the size of its output depends on the values of a mask",
    )
    if tensors[1:] and tensors == parts and len({getattr(p, "rank", 0) for p in parts}) == 1:
        columns = [
            site.op(
                "Unsqueeze",
                site.op(
                    "Expand", site.cast(p, "int64"), site.op("Slice", site.shape(), [0], [p.rank])
                ),
                [-1],
            )
            for p in parts
        ]
        return site.op("GatherND", x, site.op("Concat", *columns, axis=-1))
    require(not tensors[1:], "indices on several axes are supported only if they come first")
    axis, spare = 0, x.rank - sum(p is not None and p is not ... for p in parts)
    for part in parts:
        if part is ...:
            axis += spare
        elif part is None or isinstance(part, slice):
            x = _sliced(site, x, axis, part) if part else site.op("Unsqueeze", x, [axis])
            axis += 1
        else:
            indices = site.cast(part, "int64")
            x, axis = site.op("Gather", x, indices, axis=axis), axis + indices.rank
    return x


def _filled(site: Site, number: Any) -> Value:
    return site.op("Expand", site.cast(number), site.shape())


def _full(site: Site, *args: Any, **named: Any) -> Value:
    return _filled(site, named["fill_value"] if "fill_value" in named else args[-1])


def _arange(
    site: Site, *args: Any, start: Any = 0, end: Any = None, step: Any = 1, **_: Any
) -> Value:
    given = (start, *args) if len(args) == 1 and end is None else args
    return site.op("Range", *map(site.cast, (*given, *(start, end, step)[len(given) :])))


def _triangle(upper: int, site: Site, input: Value, diagonal: Any = 0) -> Value:
    x = site.cast(input, "int64") if input.dtype == "bool" else input
    return site.cast(site.op("Trilu", x, diagonal, upper=upper))


def _pad(site: Site, input: Value, pad: Any, mode: str = "constant", value: Any = None) -> Value:
    rest = [0] * (input.rank - len(pad) // 2)
    amounts = site.listed([*rest, *pad[::2][::-1], *rest, *pad[1::2][::-1]])
    mode = {"replicate": "edge", "circular": "wrap"}.get(mode, mode)
    return site.op("Pad", input, amounts, site.cast(value) if value else None, mode=mode)


def _interpolate(
    site: Site,
    input: Value,
    size: Any = None,
    scale_factor: Any = None,
    mode: str = "nearest",
    align_corners: Any = None,
    recompute_scale_factor: Any = None,
    antialias: bool = False,
) -> Value:
    require_default("antialias", antialias, False)
    require(
        mode == "nearest" or mode.endswith(("linear", "cubic")), f"mode={mode!r} is not supported"
    )
    mapping = (
        "asymmetric" if mode == "nearest" else "align_corners" if align_corners else "half_pixel"
    )
    options = {"coordinate_transformation_mode": mapping, "nearest_mode": "floor"}
    options["mode"] = mode.removeprefix("bi").removeprefix("tri")
    if size is None and not recompute_scale_factor:
        scales = [1, 1, *np.broadcast_to(scale_factor, input.rank - 2)]
        return site.op("Resize", input, None, scales, **options)
    return site.op("Resize", input, None, None, site.shape(), **options)


def _einsum(site: Site, equation: str, *operands: Any) -> Value:
    return site.op(
        "Einsum", *(operands[0] if isinstance(operands[0], tuple) else operands), equation=equation
    )


def _detach(site: Site, input: Value) -> Value:
    site.builder.notes.append("`detach` is left out, so gradients now pass there")
    return input


def _one_hot(site: Site, input: Value, num_classes: int = -1) -> Value:
    require(num_classes > 0, "it needs num_classes")
    return site.op("OneHot", input, num_classes, [0, 1])


def _same(site: Site, input: Value, *_: Any, **__: Any) -> Value:
    return site.cast(input)


READERS: dict[str, Reader] = {
    **{kind.lower(): partial(_unary, kind) for kind in _UNARY.split()},
    **{name: partial(_compare, kind) for name, kind in _COMPARISONS.items()},
    **{way + name: partial(_binary, kind) for name, kind in _BINARY.items() for way in ("", "i")},
    **{f"r{name}": partial(_mirrored, partial(_binary, kind)) for name, kind in _BINARY.items()},
    **{
        way + kind.lower(): partial(_logical, kind)
        for kind in _LOGICAL
        for way in ("", "i", "logical_", "bitwise_")
    },
    **dict.fromkeys(("invert", "logical_not", "bitwise_not"), partial(_logical, "Not")),
    **dict.fromkeys(("div", "idiv"), _divide),
    **dict.fromkeys(("floordiv", "floor_divide"), partial(_divide, rounding_mode="floor")),
    **dict.fromkeys(("mod", "remainder"), partial(_binary, "Mod")),
    "rdiv": partial(_mirrored, _divide),
    "ne": lambda site, input, other: site.op("Not", _compare("Equal", site, input, other)),
    "rsqrt": lambda site, input: site.op("Reciprocal", _unary("Sqrt", site, input)),
    "square": lambda site, input: site.op("Mul", input, input),
    "log1p": lambda site, input: site.op("Log", _binary("Add", site, input, 1)),
    "isinf": lambda site, input: site.op("IsInf", input),
    "isnan": lambda site, input: site.op("IsNaN", input),
    "where": _where,
    "masked_fill": lambda site, input, mask, value: _where(site, mask, value, input),
    **dict.fromkeys(("clamp", "clip", "clamp_min"), _clamp),
    "clamp_max": lambda site, input, max: _clamp(site, input, None, max),
    **{name: partial(_reduce, f"Reduce{name.title()}") for name in ("sum", "mean", "prod")},
    **dict.fromkeys(("amax", "any"), partial(_reduce, "ReduceMax")),
    **dict.fromkeys(("amin", "all"), partial(_reduce, "ReduceMin")),
    "logsumexp": partial(_reduce, "ReduceLogSumExp"),
    **{end.lower(): partial(_extreme, end) for end in ("Max", "Min")},
    **{f"arg{end.lower()}": partial(_place, f"Arg{end}") for end in ("Max", "Min")},
    **dict.fromkeys(("var", "std"), _variance),
    "norm": _norm,
    "normalize": _normalize,
    "cumsum": lambda site, input, dim, dtype=None: site.op("CumSum", site.cast(input), dim),
    "softmax": partial(_softmax, "Softmax"),
    "log_softmax": partial(_softmax, "LogSoftmax"),
    "einsum": _einsum,
    **dict.fromkeys(("view", "reshape", "flatten", "unflatten", "squeeze", "unsqueeze"), _reshape),
    **dict.fromkeys(("view_as", "reshape_as"), _reshape),
    "permute": _permute,
    **dict.fromkeys(("transpose", "swapaxes"), _transpose),
    **dict.fromkeys(("t", "T"), lambda site, x: site.permuted(x, *range(x.rank)[::-1])),
    "mT": lambda site, input: _transpose(site, input, -2, -1),
    **dict.fromkeys(("cat", "concat", "concatenate", "stack"), _concat),
    **dict.fromkeys(("split", "chunk"), _split),
    "unbind": lambda site, input, dim=0: [
        site.op("Gather", input, at, axis=dim) for at in range(len(site.results))
    ],
    "getitem": _index,
    "select": lambda site, input, dim, index: site.op("Gather", input, index, axis=dim),
    "index_select": lambda site, input, dim, index: site.op("Gather", input, index, axis=dim),
    "gather": lambda site, input, dim, index: site.op("GatherElements", input, index, axis=dim),
    "narrow": lambda site, input, dim, start, length: _sliced(
        site, _sliced(site, input, dim, slice(start, None)), dim, slice(length)
    ),
    "flip": lambda site, input, *axes, dims=(): site.op(
        "Slice",
        input,
        *([n] * np.size(axes or dims) for n in (-1, -_END)),
        np.ravel(axes or dims),
        [-1] * np.size(axes or dims),
    ),
    **dict.fromkeys(("expand", "expand_as"), lambda site, input, *_, **__: _filled(site, input)),
    "repeat": lambda site, input, *counts: site.op(
        "Tile",
        site.op("Expand", input, [1] * len(site.sizes)),
        site.listed(counts[0] if isinstance(counts[0], tuple) else counts),
    ),
    **{
        name: partial(lambda number, site, *_, **__: _filled(site, number), number)
        for number, word in enumerate(("zeros", "ones"))
        for name in (word, f"new_{word}", f"{word}_like")
    },
    **dict.fromkeys(("full", "new_full", "full_like"), _full),
    "arange": _arange,
    "tril": partial(_triangle, 0),
    "triu": partial(_triangle, 1),
    "pad": _pad,
    "interpolate": _interpolate,
    "pixel_shuffle": lambda site, x, side: site.op("DepthToSpace", x, blocksize=side, mode="CRD"),
    "one_hot": _one_hot,
    "detach": _detach,
    **dict.fromkeys(("contiguous", "clone", "to", "type", "type_as", "cpu", "cuda"), _same),
    **dict.fromkeys(("float", "double", "long", "int", "bool"), _same),
}
