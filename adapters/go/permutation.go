package tensorinterop

import (
	"encoding/binary"
	"math"
	"math/bits"
	"slices"
)

// permutation says where each of a record's values goes in one column.
type permutation []uint32

// permutationOf turns a column whose shape ends in the policy's or the board's, and leaves others alone.
func permutationOf(symmetry Symmetry, column Column, side int) permutation {
	result := make(permutation, column.Size())
	for i := range result {
		result[i] = uint32(i)
	}
	endsIn := func(end ...int) bool {
		return slices.Equal(column.Shape[max(len(column.Shape)-len(end), 0):], end)
	}
	period := side * side
	switch {
	case symmetry == Identity:
		return result
	case endsIn(period + 1):
		period++
	case !endsIn(side, side):
		return result
	}
	for start := 0; start < len(result); start += period {
		for point := range side * side {
			r, c := symmetry.source(point/side, point%side, side-1)
			result[start+r*side+c] = uint32(start + point)
		}
	}
	return result
}

// widen turns a cell into floats.
func (t permutation) widen(floats []float32, cell []byte, dtype DType) {
	switch dtype {
	case Bool:
		clear(floats)
		t.setBits(floats, cell)
	case Uint8:
		for i, target := range t {
			floats[target] = float32(cell[i])
		}
	default:
		for i, target := range t {
			floats[target] = math.Float32frombits(binary.LittleEndian.Uint32(cell[4*i : 4*i+4]))
		}
	}
}

// setBits visits only the bits that are set, which on a board are few.
func (t permutation) setBits(floats []float32, cell []byte) {
	for at := 0; at < len(cell); at += 8 {
		var word uint64
		if at+8 <= len(cell) {
			word = binary.LittleEndian.Uint64(cell[at:])
		} else {
			var padded [8]byte
			copy(padded[:], cell[at:])
			word = binary.LittleEndian.Uint64(padded[:])
		}
		for ahead := t[8*at:]; word != 0; word &= word - 1 {
			floats[ahead[bits.TrailingZeros64(word)]] = 1
		}
	}
}

// turn returns a turned copy of a value in the form of [ExtraColumn.Rows].
func (t permutation) turn(value []byte, column Column) []byte {
	if len(column.Shape) == 0 {
		return slices.Clone(value)
	}
	turned, width := make([]byte, len(value)), column.DType.Width()
	for i, target := range t {
		if column.DType == Bool {
			turned[target/8] |= value[i/8] >> (i % 8) & 1 << (target % 8)
		} else {
			copy(turned[int(target)*width:], value[i*width:][:width])
		}
	}
	return turned
}
