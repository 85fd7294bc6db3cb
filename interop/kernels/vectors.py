"""Operations on many values at once, in LLVM's portable vector instructions."""

from typing import Any

import numba
from llvmlite import ir
from numba.core import cgutils
from numba.extending import intrinsic

_BYTE, _PAIR, _WORD = ir.IntType(8), ir.IntType(16), ir.IntType(64)


@intrinsic
def decode_hex(_typing: Any, text: Any, _at: Any) -> Any:
    """Sixteen hex digits as 64 bits, each digit's top bit first; and a mask of the non-digits."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        array, at = arguments
        characters = _load(context, builder, text, array, at, count=16)
        each = characters.type
        digits = builder.sub(characters, each(ord("0")))
        letters = builder.sub(builder.or_(characters, each(0x20)), each(ord("a")))
        not_digit = builder.icmp_unsigned(">", digits, each(9))
        not_letter = builder.icmp_unsigned(">", letters, each(5))
        wrong = builder.bitcast(builder.and_(not_digit, not_letter), _PAIR)
        values = builder.and_(
            builder.select(not_digit, builder.add(letters, each(10)), digits), each(15)
        )

        pairs = builder.bitcast(values, ir.VectorType(_PAIR, 8))
        joined = builder.or_(builder.shl(pairs, pairs.type(4)), builder.lshr(pairs, pairs.type(8)))
        octets = builder.trunc(joined, ir.VectorType(_BYTE, 8))
        reverse = cgutils.get_or_insert_function(
            builder.module, ir.FunctionType(octets.type, [octets.type]), "llvm.bitreverse.v8i8"
        )
        word = builder.bitcast(builder.call(reverse, [octets]), _WORD)
        return context.make_tuple(
            builder, signature.return_type, [word, builder.zext(wrong, _WORD)]
        )

    return numba.types.UniTuple(numba.int64, 2)(text, numba.int64), generate


@intrinsic
def differing_bytes(_typing: Any, text: Any, _at: Any, _pair: Any) -> Any:
    """A mask of those among 64 bytes that differ from a pair of bytes repeated 32 times."""

    def generate(context: Any, builder: Any, _signature: Any, arguments: Any) -> Any:
        array, at, pair = arguments
        characters = _load(context, builder, text, array, at, count=64)
        pattern = builder.bitcast(_repeated(builder, pair, 32), characters.type)
        return builder.bitcast(builder.icmp_unsigned("!=", characters, pattern), _WORD)

    return numba.int64(text, numba.int64, numba.uint16), generate


@intrinsic
def store_where_set(
    _typing: Any, out: Any, _at: Any, _word: Any, masks: Any, _first: Any, _value: Any
) -> Any:
    """For k up to 8, set `out[at + k]` to `value` if `word & masks[first + k]`, and else to 0."""

    def generate(context: Any, builder: Any, _signature: Any, arguments: Any) -> Any:
        out_array, at, word, mask_array, first, value = arguments
        lanes = _load(context, builder, masks, mask_array, first, count=8)
        hits = builder.and_(lanes, _repeated(builder, word, 8))
        chosen = _repeated(builder, value, 8)
        values = builder.select(
            builder.icmp_unsigned("!=", hits, hits.type(0)), chosen, chosen.type(0)
        )
        builder.store(values, _address(context, builder, out, out_array, at, 8)[0], align=1)
        return context.get_dummy_value()

    return numba.void(out, numba.int64, masks.dtype, masks, numba.int64, out.dtype), generate


@intrinsic
def prefetch(_typing: Any, array: Any, _at: Any) -> Any:
    """Start loading `array[at]` into the cache. It is only a hint, so any index is harmless."""

    def generate(context: Any, builder: Any, _signature: Any, arguments: Any) -> Any:
        data = context.make_array(array)(context, builder, arguments[0]).data
        address = builder.bitcast(builder.gep(data, [arguments[1]]), cgutils.voidptr_t)
        for_reading, in_every_level, as_data = map(ir.IntType(32), (0, 3, 1))
        hint = [address, for_reading, in_every_level, as_data]
        kind = ir.FunctionType(ir.VoidType(), [each.type for each in hint])
        builder.call(cgutils.get_or_insert_function(builder.module, kind, "llvm.prefetch.p0"), hint)
        return context.get_dummy_value()

    return numba.void(array, numba.int64), generate


def _repeated(builder: Any, value: Any, count: int) -> Any:
    first = builder.insert_element(ir.VectorType(value.type, count)(None), value, _WORD(0))
    return builder.shuffle_vector(first, first, ir.VectorType(ir.IntType(32), count)(0))


def _load(context: Any, builder: Any, array_type: Any, array: Any, at: Any, count: int) -> Any:
    address, vector = _address(context, builder, array_type, array, at, count)
    return builder.load(address, align=1, typ=vector)


def _address(context: Any, builder: Any, array_type: Any, array: Any, at: Any, count: int) -> Any:
    """Where `count` items of a contiguous array lie, and their vector type."""
    fields = context.make_array(array_type)(context, builder, array)
    if context.enable_boundscheck:
        for index in (at, builder.add(at, at.type(count - 1))):
            cgutils.do_boundscheck(context, builder, index, fields.nitems)
    vector = ir.VectorType(context.get_data_type(array_type.dtype), count)
    return builder.bitcast(builder.gep(fields.data, [at]), vector.as_pointer()), vector
