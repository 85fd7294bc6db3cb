package tensorinterop

import (
	"encoding/binary"
	"math"
	"math/bits"
)

// permutation says where each of a record's values goes in one column.
type permutation []uint32

// permutationOf is for size values with an axis that turns, along which they lie stride apart.
// sources says where each position on that axis comes from.
func permutationOf(sources []int, size, stride int) permutation {
	result := make(permutation, size)
	for start := 0; start < size; start += len(sources) * stride {
		for target, source := range sources {
			for i := range stride {
				result[start+source*stride+i] = uint32(start + target*stride + i)
			}
		}
	}
	return result
}

// then makes it go on with another.
func (t permutation) then(next permutation) {
	for i, target := range t {
		t[i] = next[target]
	}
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
func (t permutation) turn(value []byte, dtype DType) []byte {
	turned, width := make([]byte, len(value)), dtype.Width()
	for i, target := range t {
		if dtype == Bool {
			turned[target/8] |= value[i/8] >> (i % 8) & 1 << (target % 8)
		} else {
			copy(turned[int(target)*width:], value[i*width:][:width])
		}
	}
	return turned
}
