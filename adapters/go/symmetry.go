package tensorinterop

import (
	"fmt"
	"slices"
)

// Symmetry is one way to turn a board. It acts on every plane and on the policy, and leaves pass
// where it is. In an encoding with tables, it is k for the k-th of them, from 1.
type Symmetry uint8

// The symmetries of a square, numbered as in schemas/order.md. FlipRot270 mirrors left and right.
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

const maxTables = 255

// AllSymmetries returns the eight, to ask for them on records whose encoding does not state them.
func AllSymmetries() []Symmetry {
	return []Symmetry{Identity, Rot90, Rot180, Rot270, Flip, FlipRot90, FlipRot180, FlipRot270}
}

// groups holds the symmetries of each name that an encoding may state, but "tables".
var groups = map[string][]Symmetry{
	"dihedral": AllSymmetries(), "mirror": {Identity, FlipRot270}, "half-turn": {Identity, Rot180}, "none": {Identity},
}

// source returns the point that the symmetry moves to (r, c), where h and w are the last row and column.
func (s Symmetry) source(r, c, h, w int) (int, int) {
	point := [...][2]int{{r, c}, {c, w - r}, {h - r, w - c}, {h - c, r}, {c, r}, {h - r, c}, {h - c, w - r}, {r, w - c}}[s]
	return point[0], point[1]
}

func (s Symmetry) transposes() bool { return (s%2 == 1) != (s >= Flip) }

// SymmetryTable is any symmetry, as where each point, move and plane comes from.
type SymmetryTable struct {
	// Points are numbered row by row.
	Points []int `json:"points"`
	Moves  []int `json:"moves"`
	// Planes may be nil, which leaves them in their order.
	Planes []int `json:"planes,omitempty"`
}

// geometry holds the sizes of the planes and of the policy.
type geometry struct{ planes, height, width, moves int }

func geometryOf(columns []Column) geometry {
	shape := columns[planesColumn].Shape
	return geometry{shape[0], shape[1], shape[2], columns[policyColumn].Size()}
}

func (g geometry) points() int { return g.height * g.width }

func (g geometry) isByPoint() bool { return g.moves == g.points() || g.moves == g.points()+1 }

func (g geometry) isByColumn() bool { return g.moves == g.width || g.moves == g.width+1 }

func (g geometry) isSquareWithPass() bool { return g.height == g.width && g.moves == g.points()+1 }

// tableOf needs a symmetry of the square that suits the sizes.
func (g geometry) tableOf(symmetry Symmetry) SymmetryTable {
	table := SymmetryTable{Points: make([]int, g.points()), Moves: countTo(g.moves)}
	for point := range table.Points {
		r, c := symmetry.source(point/g.width, point%g.width, g.height-1, g.width-1)
		table.Points[point] = r*g.width + c
	}
	if g.isByPoint() {
		copy(table.Moves, table.Points)
	} else if symmetry != Identity {
		slices.Reverse(table.Moves[:g.width])
	}
	return table
}

func countTo(end int) []int {
	numbers := make([]int, end)
	for i := range numbers {
		numbers[i] = i
	}
	return numbers
}

// checkSymmetries refuses a group that does not suit the columns, and tables that do not.
func checkSymmetries(group string, tables []SymmetryTable, columns []Column) error {
	g, found := geometryOf(columns), columns[:outcomeColumn]
	switch {
	case (group == "tables") != (len(tables) > 0) || len(tables) > maxTables:
		return fmt.Errorf(`the Symmetries "tables" go with 1 to %d Tables, found %q with %d`, maxTables, group, len(tables))
	case group == "dihedral" && !(g.height == g.width && g.isByPoint()):
		return fmt.Errorf("dihedral symmetries need planes [C,N,N] and a policy [N*N] or [N*N+1], found %v", found)
	case (group == "mirror" || group == "half-turn") && !g.isByPoint() && !g.isByColumn():
		return fmt.Errorf("%s symmetries need a move for each point or each column, and perhaps a pass; found %v", group, found)
	}
	for i, table := range tables {
		if !isPermutation(table.Points, g.points()) || !isPermutation(table.Moves, g.moves) ||
			table.Planes != nil && !isPermutation(table.Planes, g.planes) {
			return fmt.Errorf("table %d must list each of the %d points and %d moves once, from 0, and the %d planes or none",
				i+1, g.points(), g.moves, g.planes)
		}
	}
	return nil
}

func isPermutation(numbers []int, count int) bool {
	return len(numbers) == count && slices.Equal(slices.Sorted(slices.Values(numbers)), countTo(count))
}

// allowedSymmetries returns those to draw from, ascending.
func allowedSymmetries(dataset *Dataset, wanted []Symmetry) ([]Symmetry, error) {
	const wayOut = "set Symmetries to Identity alone"
	encoding := dataset.Encoding
	if err := checkChoice("Symmetries", encoding.Symmetries, symmetriesChoices); err != nil && wanted == nil {
		return nil, fmt.Errorf("%w, or set Symmetries to AllSymmetries() or to Identity alone", err)
	}
	byDefault := wanted == nil && encoding.Symmetries != "" && encoding.Symmetries != "none"
	if !byDefault && (len(wanted) == 0 || slices.Max(wanted) == Identity) {
		return []Symmetry{Identity}, nil
	}
	holding := encoding.holding()
	if byDefault {
		wanted = holding
	}
	for _, symmetry := range wanted {
		if !slices.Contains(holding, symmetry) {
			return nil, fmt.Errorf("symmetries such as %d do not hold in the %s encoding; choose among %d, or %s",
				symmetry, encoding.Name, holding, wayOut)
		}
	}
	if err := checkSymmetries(encoding.group(), encoding.Tables, dataset.Columns); err != nil {
		return nil, fmt.Errorf("%w; %s", err, wayOut)
	}
	return slices.Compact(slices.Sorted(slices.Values(wanted))), nil
}
