package tensorinterop

import (
	"fmt"
	"slices"
	"strings"
)

// ColumnRole says how an extra column of records turns with the board, as schemas/order.md defines it.
type ColumnRole string

const (
	// RoleBoard is a value at each point, in a shape that starts or ends with H,W or H*W.
	RoleBoard ColumnRole = "board"
	// RolePolicy is a value for each move, in a shape that starts or ends with A.
	RolePolicy ColumnRole = "policy"
	// RoleMove is the number of a move, or several. Nulls and numbers out of range stay.
	RoleMove ColumnRole = "move"
	// RolePoint is likewise the number of a point.
	RolePoint ColumnRole = "point"
	// RoleFixed does not turn.
	RoleFixed ColumnRole = "fixed"
)

var (
	columnRoles  = []ColumnRole{RoleBoard, RolePolicy, RoleMove, RolePoint, RoleFixed}
	counterNames = strings.Fields("game ply weight row_weight policy_weight value_weight")
)

// roleOf returns "" if nothing says, and the column could be a board or a move.
func (e Encoding) roleOf(column Column, g geometry) ColumnRole {
	name, shape := column.Name, column.Shape
	isStandard := g.isSquareWithPass() && e.group() == "dihedral"
	switch usual := builtInRoles[e.Name][name]; {
	case e.Columns[name] != "":
		return e.Columns[name]
	case usual != "" && usual.suits(column, g):
		return usual
	case (name == "legal" || name == "withheld_policy") && slices.Equal(shape, []int{g.moves}):
		return RolePolicy
	case slices.Contains(counterNames, name) && len(shape) == 0:
		return RoleFixed
	case isStandard && endsWith(shape, g.moves):
		return RolePolicy
	case isStandard && endsWith(shape, g.height, g.width):
		return RoleBoard
	case column.DType.isInteger(), len(shape) > 0 && (column.Size()%g.points() == 0 || slices.Contains(shape, g.moves)):
		return ""
	}
	return RoleFixed
}

func endsWith(shape []int, end ...int) bool {
	return slices.Equal(shape[max(len(shape)-len(end), 0):], end)
}

func (r ColumnRole) checkKnown(name string) error {
	if !slices.Contains(columnRoles, r) {
		return fmt.Errorf("the role of %q is %q; choose from %q", name, r, columnRoles)
	}
	return nil
}

func (r ColumnRole) check(column Column, g geometry) error {
	if err := r.checkKnown(column.Name); err != nil || r.suits(column, g) {
		return err
	}
	needs := map[ColumnRole]string{
		RoleBoard:  fmt.Sprintf("a shape that starts or ends with %d,%d or %d", g.height, g.width, g.points()),
		RolePolicy: fmt.Sprintf("a shape that starts or ends with %d", g.moves),
		RoleMove:   fmt.Sprintf("integers in a type that holds %d", g.moves-1),
		RolePoint:  fmt.Sprintf("integers in a type that holds %d", g.points()-1),
	}
	return fmt.Errorf("the role %s needs %s, found %v; correct the column or its role", r, needs[r], column)
}

func (r ColumnRole) suits(column Column, g geometry) bool {
	switch r {
	case RoleMove:
		return column.DType.holds(g.moves - 1)
	case RolePoint:
		return column.DType.holds(g.points() - 1)
	}
	return r == RoleFixed || r.stride(column, g) > 0
}

// stride returns how far apart the values of two points or moves lie, or 0 if no axes fit.
func (r ColumnRole) stride(column Column, g geometry) int {
	shape, forms := column.Shape, [][]int{{g.moves}}
	if r == RoleBoard {
		forms = [][]int{{g.height, g.width}, {g.points()}}
	}
	if slices.ContainsFunc(forms, func(form []int) bool { return endsWith(shape, form...) }) {
		return 1
	}
	for _, form := range forms {
		if slices.Equal(shape[:min(len(form), len(shape))], form) {
			return Column{Shape: shape[len(form):]}.Size()
		}
	}
	return 0
}
