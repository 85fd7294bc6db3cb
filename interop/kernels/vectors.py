"""Operations on many characters at once, in LLVM's portable vector instructions."""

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
        lanes = ir.VectorType(ir.IntType(32), 32)
        first = builder.insert_element(ir.VectorType(_PAIR, 32)(None), pair, _WORD(0))
        pattern = builder.bitcast(builder.shuffle_vector(first, first, lanes(0)), characters.type)
        return builder.bitcast(builder.icmp_unsigned("!=", characters, pattern), _WORD)

    return numba.int64(text, numba.int64, numba.uint16), generate


def _load(context: Any, builder: Any, array_type: Any, array: Any, at: Any, count: int) -> Any:
    fields = context.make_array(array_type)(context, builder, array)
    if context.enable_boundscheck:
        for index in (at, builder.add(at, at.type(count - 1))):
            cgutils.do_boundscheck(context, builder, index, fields.nitems)
    vector = ir.VectorType(_BYTE, count)
    address = builder.bitcast(builder.gep(fields.data, [at]), vector.as_pointer())
    return builder.load(address, align=1, typ=vector)
