package tensorinterop

import (
	"cmp"
	"encoding/binary"
	"fmt"
	"maps"
	"slices"
)

// turning is what a loader's symmetries do to the columns that it hands out.
type turning struct {
	columns    []Column
	symmetries []Symmetry
	tables     []SymmetryTable
	// roles are by the column's index, and empty if nothing turns.
	roles map[int]ColumnRole
}

func newTurning(dataset *Dataset, extras []int, options LoaderOptions) (turning, error) {
	t := turning{dataset.Columns, options.Symmetries, dataset.Encoding.Tables, map[int]ColumnRole{}}
	if _, err := extraIndices(dataset, slices.Sorted(maps.Keys(options.ColumnRoles))); err != nil {
		return t, withName("ColumnRoles", err)
	}
	if slices.Max(t.symmetries) == Identity {
		return t, nil
	}
	g := geometryOf(t.columns)
	for _, index := range extras {
		column := t.columns[index]
		role := cmp.Or(options.ColumnRoles[column.Name], dataset.Encoding.roleOf(column, g))
		if role == "" {
			return t, fmt.Errorf("%v could be a board or a move, and nothing says how it turns; give it one of the roles %q "+
				"in ColumnRoles or in the encoding's Columns, or set Symmetries to Identity alone", column, columnRoles)
		}
		if err := role.check(column, g); err != nil {
			return t, err
		}
		t.roles[index] = role
	}
	return t, nil
}

// byNumber has an entry for each symmetry that is allowed.
func (t turning) byNumber() []*recordTurn {
	turns, g := make([]*recordTurn, int(slices.Max(t.symmetries))+1), geometryOf(t.columns)
	for _, symmetry := range t.symmetries {
		turn := &recordTurn{extras: make([]columnTurn, len(t.columns))}
		var table SymmetryTable
		if len(t.tables) > 0 && symmetry != Identity {
			table = t.tables[symmetry-1]
		} else {
			table, turn.board = g.tableOf(symmetry), newBoardPlan(t.columns[planesColumn], symmetry)
		}
		turn.planes, turn.policy = permutationOf(table.Points, g.planes*g.points(), 1), permutationOf(table.Moves, g.moves, 1)
		if table.Planes != nil {
			turn.planes.then(permutationOf(table.Planes, len(turn.planes), g.points()))
		}
		for index, role := range t.roles {
			turn.extras[index] = newColumnTurn(role, t.columns[index], g, table)
		}
		turns[symmetry] = turn
	}
	return turns
}

// columnTurn is what one symmetry does to an extra column. The zero value leaves it alone.
type columnTurn struct {
	// places moves the values, and numbers gives each value that it covers a new one.
	places, numbers permutation
}

func newColumnTurn(role ColumnRole, column Column, g geometry, table SymmetryTable) columnTurn {
	sources := table.Moves
	if role == RoleBoard || role == RolePoint {
		sources = table.Points
	}
	switch role {
	case RoleBoard, RolePolicy:
		return columnTurn{places: permutationOf(sources, column.Size(), role.stride(column, g))}
	case RoleMove, RolePoint:
		return columnTurn{numbers: permutationOf(sources, len(sources), 1)}
	}
	return columnTurn{}
}

// apply returns a turned copy of a value in the form of [ExtraColumn.Rows].
func (t columnTurn) apply(value []byte, column Column) []byte {
	if t.places != nil {
		return t.places.turn(value, column.DType)
	}
	value = slices.Clone(value)
	if t.numbers == nil {
		return value
	}
	for stored := range slices.Chunk(value, column.DType.Width()) {
		var padded [8]byte
		copy(padded[:], stored)
		// Read without its sign, a negative number is past any that its type holds.
		if number := binary.LittleEndian.Uint64(padded[:]); number < uint64(len(t.numbers)) {
			binary.LittleEndian.PutUint64(padded[:], uint64(t.numbers[number]))
			copy(stored, padded[:])
		}
	}
	return value
}
