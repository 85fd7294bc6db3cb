"""Operations on many values at once, in LLVM's portable vector instructions."""

from typing import Any

import numba
from llvmlite import ir
from numba.core import cgutils
from numba.extending import intrinsic

from interop.kernels.access import address_of, load, store

LINE_BYTES = 64

_BYTE, _PAIR, _QUAD, _WORD = map(ir.IntType, (8, 16, 32, 64))
_EIGHT_QUADS = ir.VectorType(_QUAD, 8)
_SIGNED = ir.IRBuilder.sitofp, ir.IRBuilder.sext
_UNSIGNED = ir.IRBuilder.uitofp, ir.IRBuilder.zext
_AHEAD_BYTES = 3200


@intrinsic
def decode_hex(_typing: Any, text: Any, _at: Any) -> Any:
    """Sixteen hex digits as 64 bits, each digit's top bit first; and a mask of the non-digits."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        array, at = arguments
        characters = load(context, builder, text, array, at, count=16)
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
        characters = load(context, builder, text, array, at, count=64)
        pattern = builder.bitcast(_repeated(builder, pair, 32), characters.type)
        return builder.bitcast(builder.icmp_unsigned("!=", characters, pattern), _WORD)

    return numba.int64(text, numba.int64, numba.uint16), generate


@intrinsic(prefer_literal=True)
def split_rows(_typing: Any, words: Any, bits: Any, _first: Any, side: Any, step: Any) -> Any:
    """Start each of the `words` with a row of the square of bits that starts at bit `first`.

    `side` is a constant up to 32, and `step` one of 1 or -1, for the order of the rows. It reads
    up to 36 bytes past the square.
    """
    starts = [row * side.literal_value for row in range(side.literal_value)][:: step.literal_value]

    def generate(context: Any, builder: Any, _signature: Any, arguments: Any) -> Any:
        word_array, bit_array, first, *_ = arguments
        for row in range(0, len(starts), 8):
            group = (starts[row : row + 8] + starts[-1:] * 7)[:8]
            bit = builder.add(first, _WORD(lowest := min(group)))
            low, high = (
                builder.bitcast(load(context, builder, bits, bit_array, at, 32), _EIGHT_QUADS)
                for skip in (0, 4)
                for at in [builder.add(builder.lshr(bit, _WORD(3)), _WORD(skip))]
            )
            phase = builder.trunc(builder.and_(bit, _WORD(7)), _QUAD)
            aligned = _funnel(builder, low, high, _repeated(builder, phase, 8))
            low, high = (
                builder.shuffle_vector(
                    aligned, aligned, _EIGHT_QUADS([(s - lowest >> 5) + k & 7 for s in group])
                )
                for k in (0, 1)
            )
            rows = _funnel(builder, low, high, _EIGHT_QUADS([s - lowest & 31 for s in group]))
            store(context, builder, words, word_array, _WORD(row), rows)
        return context.get_dummy_value()

    return numba.void(words, bits, numba.int64, side, step), generate


@intrinsic(prefer_literal=True)
def store_square(
    _typing: Any, out: Any, _at: Any, down: Any, across: Any, side: Any, _value: Any
) -> Any:
    """From `at` on, a square of `value` where `down[row] & across[column]`, and elsewhere of 0.

    `side` is a constant. It writes up to seven values past the square, and fetches what lies ahead.
    """
    count, size = side.literal_value, out.dtype.bitwidth // 8

    def generate(context: Any, builder: Any, _signature: Any, arguments: Any) -> Any:
        array, at, row_words, column_words, _, value = arguments
        columns = {
            column: load(context, builder, across, column_words, _WORD(column), 8)
            for column in range(0, count, 8)
        }
        chosen = _repeated(builder, value, 8)
        # Bounds are checked once, since a check for each store takes seconds to compile.
        first, _ = address_of(
            context, builder, out, array, at, count * (count - 1) + 8 * len(columns)
        )
        words, _ = address_of(context, builder, down, row_words, _WORD(0), count)
        first, words = (
            builder.bitcast(first, value.type.as_pointer()),
            builder.bitcast(words, _QUAD.as_pointer()),
        )
        lines = range(_AHEAD_BYTES, _AHEAD_BYTES + count * count * size, LINE_BYTES)
        for row in range(count):
            for line in lines[row * len(lines) // count : (row + 1) * len(lines) // count]:
                _prefetch(builder, builder.add(builder.ptrtoint(first, _WORD), _WORD(line)))
            word = _repeated(builder, builder.load(builder.gep(words, [_WORD(row)]), typ=_QUAD), 8)
            for column, others in columns.items():
                is_set = builder.icmp_unsigned("!=", builder.and_(others, word), word.type(0))
                target = builder.gep(first, [_WORD(row * count + column)])
                values = builder.select(is_set, chosen, chosen.type(0))
                builder.store(values, builder.bitcast(target, values.type.as_pointer()), align=1)
        return context.get_dummy_value()

    return numba.void(out, numba.int64, down, across, side, out.dtype), generate


@intrinsic(prefer_literal=True)
def widen_run(_typing: Any, out: Any, values: Any, _at: Any, count: Any, _later: Any) -> Any:
    """Copy a constant `count` of values from `at` on. Integers may become a wider type.

    It fetches the same run of the array at the address `later`, and what lies ahead in `out`.
    """
    sizes = [array.dtype.bitwidth // 8 for array in (values, out)]

    def generate(context: Any, builder: Any, _signature: Any, arguments: Any) -> Any:
        out_array, array, at, _, later = arguments
        run = load(context, builder, values, array, at, count.literal_value)
        address, wide = address_of(context, builder, out, out_array, at, run.type.count)
        read = builder.add(later, builder.mul(at, _WORD(sizes[0])))
        written = builder.add(builder.ptrtoint(address, _WORD), _WORD(_AHEAD_BYTES))
        for start, size in zip((read, written), sizes, strict=True):
            for line in range(0, run.type.count * size, LINE_BYTES):
                _prefetch(builder, builder.add(start, _WORD(line)))
        if wide != run.type:
            to_floats, to_integers = _SIGNED if values.dtype.signed else _UNSIGNED
            run = (to_floats if "float" in out.dtype.name else to_integers)(builder, run, wide)
        builder.store(run, address, align=1)
        return context.get_dummy_value()

    return numba.void(out, values, numba.int64, count, numba.int64), generate


@intrinsic
def values_between(_typing: Any, _start: Any, _end: Any, like: Any) -> Any:
    """The memory from one address to another, as a flat array of the type of `like`."""
    flat = numba.types.Array(like.dtype, 1, "C")

    def generate(context: Any, builder: Any, _signature: Any, arguments: Any) -> Any:
        start, end, _ = arguments
        array, size = context.make_array(flat)(context, builder), _WORD(like.dtype.bitwidth // 8)
        data = builder.inttoptr(start, array.data.type)
        count = builder.udiv(builder.sub(end, start), size)
        context.populate_array(
            array, data=data, shape=[count], strides=[size], itemsize=size, meminfo=None
        )
        return array._getvalue()

    return flat(numba.int64, numba.int64, like), generate


@intrinsic
def prefetch(_typing: Any, _address: Any) -> Any:
    """Start loading that memory into the cache. It is only a hint, so any address is harmless."""

    def generate(context: Any, builder: Any, _signature: Any, arguments: Any) -> Any:
        _prefetch(builder, arguments[0])
        return context.get_dummy_value()

    return numba.void(numba.int64), generate


def _prefetch(builder: Any, address: Any) -> None:
    for_reading, in_every_level, as_data = map(_QUAD, (0, 3, 1))
    hint = [builder.inttoptr(address, cgutils.voidptr_t), for_reading, in_every_level, as_data]
    kind = ir.FunctionType(ir.VoidType(), [each.type for each in hint])
    builder.call(cgutils.get_or_insert_function(builder.module, kind, "llvm.prefetch.p0"), hint)


def _funnel(builder: Any, low: Any, high: Any, shifts: Any) -> Any:
    """Each word of `low` shifted down, with the bits of `high` coming in.

    `llvm.fshr` does this, but gives wrong bits under numba 0.61, with its LLVM 15.
    """
    incoming = builder.shl(builder.shl(high, high.type(1)), builder.sub(high.type(31), shifts))
    return builder.or_(builder.lshr(low, shifts), incoming)


def _repeated(builder: Any, value: Any, count: int) -> Any:
    first = builder.insert_element(ir.VectorType(value.type, count)(None), value, _WORD(0))
    return builder.shuffle_vector(first, first, ir.VectorType(ir.IntType(32), count)(0))
