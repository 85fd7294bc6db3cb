package tensorinterop

import "encoding/binary"

const (
	wordBits = 32
	// spareRoom is how far a boardPlan reads past a cell, in bytes, and writes past a record, in floats.
	spareRoom = 8
)

// boardPlan turns and widens planes of bits with vector instructions.
//
// Each board row is one word, and an output point is set if one of those words has one bit set.
// A symmetry only decides which word and which bit, and which of the two varies down the output.
type boardPlan struct {
	side       int
	transposed bool
	// rowStarts holds the first bit of each word within a plane.
	rowStarts [wordBits]int
	masks     [wordBits]uint32
}

// newBoardPlan returns nil if the planes or the processor do not allow one.
func newBoardPlan(planes Column, symmetry Symmetry) *boardPlan {
	side := planes.Shape[2]
	if !hasVectors || planes.DType != Bool || planes.Shape[1] != side || side > wordBits {
		return nil
	}
	plan := &boardPlan{side: side, transposed: symmetry.transposes()}
	for i := range side {
		row, column := symmetry.source(i, i, side-1, side-1)
		plan.rowStarts[i], plan.masks[i] = row*side, 1<<column
	}
	return plan
}

// widen needs spareRoom in the capacity of both slices.
func (p *boardPlan) widen(floats []float32, cell []byte) {
	var words [wordBits]uint32
	down, across := &words, &p.masks
	if p.transposed {
		down, across = across, down
	}
	for start, points := 0, p.side*p.side; start < len(floats); start += points {
		for i, offset := range p.rowStarts[:p.side] {
			bit := uint(start + offset)
			words[i] = uint32(binary.LittleEndian.Uint64(cell[bit/8:bit/8+8]) >> (bit % 8))
		}
		expandPlane(floats[start:start+points+spareRoom], down, across, p.side)
	}
}
