package tensorinterop

import (
	"encoding/binary"
	"fmt"
	"math"
	"math/bits"
	"slices"
)

// Symmetry is one of the eight ways to turn a square board. It acts on every plane and on the
// policy, and leaves pass where it is.
type Symmetry uint8

// The symmetries, numbered as in schemas/order.md.
const (
	Identity Symmetry = iota
	Rot90
	Rot180
	Rot270
	Flip
	FlipRot90
	FlipRot180
	FlipRot270
)

// AllSymmetries returns the eight, to ask for them on records whose encoding does not state them.
func AllSymmetries() []Symmetry {
	return []Symmetry{Identity, Rot90, Rot180, Rot270, Flip, FlipRot90, FlipRot180, FlipRot270}
}

// source returns the point that the symmetry moves to (r, c), where m is the last row.
func (s Symmetry) source(r, c, m int) (int, int) {
	for range s % 4 {
		r, c = c, m-r
	}
	if s >= Flip {
		return c, r
	}
	return r, c
}

// allowedSymmetries returns those to draw from, ascending.
func allowedSymmetries(dataset *Dataset, wanted []Symmetry) ([]Symmetry, error) {
	stated := dataset.Encoding.Symmetries
	if wanted == nil && stated == "dihedral" {
		wanted = AllSymmetries()
	}
	allowed := slices.Compact(slices.Sorted(slices.Values(wanted)))
	const wayOut = "set Symmetries to Identity alone"
	switch {
	case len(allowed) == 0 || slices.Max(allowed) == Identity:
		return []Symmetry{Identity}, nil
	case slices.Max(allowed) > FlipRot270:
		return nil, fmt.Errorf("symmetries are numbered from 0 to 7, found %d", slices.Max(allowed))
	case stated != "dihedral" && stated != "":
		return nil, fmt.Errorf("symmetries do not hold in the %s encoding; %s", dataset.Encoding.Name, wayOut)
	case !isSquare(dataset.Columns):
		return nil, fmt.Errorf("symmetries need planes [C,N,N] and a policy [N*N+1], found %v; %s",
			dataset.Columns[:outcomeColumn], wayOut)
	}
	return allowed, nil
}

func isSquare(columns []Column) bool {
	height, width := columns[planesColumn].Shape[1], columns[planesColumn].Shape[2]
	return height == width && columns[policyColumn].Size() == width*width+1
}

// targets says where each of a record's values goes in one column.
type targets []uint32

// targetsOf turns a column whose shape ends in the policy's or the board's, and leaves others alone.
func targetsOf(symmetry Symmetry, column Column, side int) targets {
	result := make(targets, column.Size())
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

// widen turns a cell into floats that start as zeros.
func (t targets) widen(floats []float32, cell []byte, dtype DType) {
	switch dtype {
	case Bool:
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
func (t targets) setBits(floats []float32, cell []byte) {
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
func (t targets) turn(value []byte, column Column) []byte {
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
