"""Little-endian words at any byte of an array. They are spelled in LLVM, so need no compiling."""

from typing import Any

import numba
from llvmlite import ir
from numba.core import cgutils
from numba.extending import intrinsic

_WORD = ir.IntType(64)


def _loader(size: int) -> Any:
    def typed(_typing: Any, data: Any, _at: Any) -> Any:
        def generate(context: Any, builder: Any, _signature: Any, arguments: Any) -> Any:
            array, at = arguments
            octets = load(context, builder, data, array, at, size)
            return builder.zext(builder.bitcast(octets, ir.IntType(8 * size)), _WORD)

        return numba.int64(data, numba.int64), generate

    return intrinsic(typed)


def _storer(size: int) -> Any:
    def typed(_typing: Any, data: Any, _at: Any, _value: Any) -> Any:
        def generate(context: Any, builder: Any, _signature: Any, arguments: Any) -> Any:
            array, at, value = arguments
            low = builder.trunc(value, ir.IntType(8 * size))
            store(
                context,
                builder,
                data,
                array,
                at,
                builder.bitcast(low, ir.VectorType(ir.IntType(8), size)),
            )
            return context.get_dummy_value()

        return numba.void(data, numba.int64, numba.int64), generate

    return intrinsic(typed)


load8, load16, load64 = map(_loader, (1, 2, 8))
store8, store64 = map(_storer, (1, 8))


@intrinsic
def shift_down(_typing: Any, _word: Any, _bits: Any) -> Any:
    """`word >> bits` with zeros coming in, for 0 to 63 bits."""

    def generate(_context: Any, builder: Any, _signature: Any, arguments: Any) -> Any:
        return builder.lshr(*arguments)

    return numba.int64(numba.int64, numba.int64), generate


def load(context: Any, builder: Any, array_type: Any, array: Any, at: Any, count: int) -> Any:
    address, vector = address_of(context, builder, array_type, array, at, count)
    return builder.load(address, align=1, typ=vector)


def store(context: Any, builder: Any, array_type: Any, array: Any, at: Any, values: Any) -> None:
    address, _ = address_of(context, builder, array_type, array, at, values.type.count)
    builder.store(values, address, align=1)


def address_of(context: Any, builder: Any, array_type: Any, array: Any, at: Any, count: int) -> Any:
    """Where `count` items of a contiguous array lie, and their vector type."""
    fields = context.make_array(array_type)(context, builder, array)
    if context.enable_boundscheck:
        for index in (at, builder.add(at, at.type(count - 1))):
            cgutils.do_boundscheck(context, builder, index, fields.nitems)
    vector = ir.VectorType(context.get_data_type(array_type.dtype), count)
    return builder.bitcast(builder.gep(fields.data, [at]), vector.as_pointer()), vector
