package tensorinterop

import (
	"fmt"
	"slices"
)

// exampleFeed widens packed examples into batches.
type exampleFeed struct {
	columns []Column
	roles   Roles
	// fields are in the order of [Roles.names], and so are a block's cells.
	fields []exampleField
	extras []int
	reuse  bool
}

// exampleField is an input, a target or a mask.
type exampleField struct {
	index, classes int
	widen          widener
	// One example takes storedBytes in a block, and wideBytes in a batch.
	storedBytes, wideBytes int
	// tensor is that of the batch being made.
	tensor Tensor
}

func newExampleFeed(columns []Column, roles Roles, extras []int, reuse bool) *exampleFeed {
	f, indices := &exampleFeed{columns: columns, roles: roles, extras: extras, reuse: reuse}, indicesOf(columns)
	for i, name := range roles.names() {
		column, dtype := columns[indices[name]], Float32
		if i < len(roles.Inputs)+len(roles.Targets) {
			dtype = roles.trainingType(column)
		}
		field := exampleField{
			index: indices[name], classes: len(roles.Classes[name]), widen: wideners[dtype][column.DType],
			storedBytes: column.valueBytes(), wideBytes: column.Size() * dtype.Width(), tensor: Tensor{Name: name, DType: dtype},
		}
		if column.DType == Bool {
			field.widen = bitsToFloats
		}
		f.fields = append(f.fields, field)
	}
	return f
}

func (f *exampleFeed) pack(into *block, from loadedPart, first, rows int) error {
	part := from.(arrowBatch)
	if into.cells == nil {
		into.cells = make([][]byte, len(f.fields))
	}
	for i, field := range f.fields {
		vector := part.vectors[field.index]
		if row, err := field.firstUnfit(vector, first, rows); err != nil {
			return fmt.Errorf("%s: %s of example %d: %w", part.path, vector.Name, part.first+row, err)
		}
		into.cells[i] = vector.appendPacked(into.cells[i], first, rows)
	}
	for i, index := range f.extras {
		if !slices.Contains(f.extras[:i], index) {
			into.extras[index] = append(into.extras[index], part.extra(index, first, rows).Rows...)
		}
	}
	return nil
}

// firstUnfit finds a null, or a number that is no class.
func (f exampleField) firstUnfit(stored vector, first, rows int) (int, error) {
	if stored.rows.NullN() == 0 && f.classes == 0 {
		return 0, nil
	}
	values := numbersOf(Tensor{DType: stored.DType, Data: stored.data()})
	for row := first; row < first+rows; row++ {
		if stored.rows.IsNull(row) {
			return row, fmt.Errorf("expected %s, found a null; fill it in, and give a target a mask", stored.DType)
		}
		if f.classes == 0 {
			continue
		}
		if class := values.at(row, 0); class.negative || class.steps >= uint64(f.classes) {
			return row, fmt.Errorf("expected a class from 0 to %d, found %s", f.classes-1, values.text(row))
		}
	}
	return 0, nil
}

func (f *exampleFeed) start(batch *Batch) {
	rows, tensors := len(batch.Index), map[string]Tensor{}
	for i := range f.fields {
		field := &f.fields[i]
		if size := rows * field.wideBytes; f.reuse && cap(field.tensor.Data) >= size {
			field.tensor.Data = field.tensor.Data[:size]
		} else {
			field.tensor.Data = make([]byte, size)
		}
		field.tensor.Shape = append([]int{rows}, f.columns[field.index].Shape...)
		tensors[field.tensor.Name] = field.tensor
	}
	batch.arrange(f.roles, tensors)
	batch.Extras = emptyExtras(f.columns, f.extras, rows)
}

func (f *exampleFeed) prefetch(next packedRow) {
	for i := range f.fields {
		size := f.fields[i].storedBytes
		prefetchStart(next.cells[i][next.row*size:][:size])
	}
}

func (f *exampleFeed) place(batch *Batch, row int, from packedRow) {
	for i := range f.fields {
		field := &f.fields[i]
		cell := from.cells[i][from.row*field.storedBytes:][:field.storedBytes]
		field.widen(field.tensor.Data[row*field.wideBytes:][:field.wideBytes], cell)
	}
	for i, index := range f.extras {
		batch.Extras[i].Rows[row] = slices.Clone(from.extras[index][from.row])
	}
}

func (f *exampleFeed) finish(*Batch) error { return nil }
