package tensorinterop

import (
	"fmt"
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

func (s Symmetry) transposes() bool { return (s%2 == 1) != (s >= Flip) }

// allowedSymmetries returns those to draw from, ascending.
func allowedSymmetries(dataset *Dataset, wanted []Symmetry) ([]Symmetry, error) {
	stated := dataset.Encoding.Symmetries
	if err := checkChoice("Symmetries", stated, symmetriesChoices); err != nil && wanted == nil {
		return nil, fmt.Errorf("%w, or set Symmetries to AllSymmetries() or to Identity alone", err)
	}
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
	case stated == "none":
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
