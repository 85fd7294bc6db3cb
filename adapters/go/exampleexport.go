package tensorinterop

import (
	"fmt"
	"iter"
	"slices"
)

// ReadExampleExport yields the batches of a gotch export of examples, with the names and types that
// its files have. An error ends the sequence, except that a batch whose values have changed comes
// together with an [ErrChecksum].
func ReadExampleExport(folder string) iter.Seq2[*Batch, error] {
	return func(yield func(*Batch, error) bool) {
		var export manifest
		roles, err := export.readExamples(folder)
		if err != nil {
			yield(nil, err)
			return
		}
		for i, listed := range export.Batches {
			var tensors map[string]Tensor
			damage, err := withNpz(export.path(i), func(archive *npz) (err error) {
				tensors, err = readExamples(archive, export.Columns, listed.Records)
				return err
			})
			if err != nil {
				yield(nil, err)
				return
			}
			batch := &Batch{}
			if batch.arrange(roles, tensors); !yield(batch, damage) {
				return
			}
		}
	}
}

func (m *manifest) readExamples(folder string) (Roles, error) {
	if err := m.read(folder, Examples); err != nil {
		return Roles{}, err
	}
	var columns []Column
	for _, listed := range m.Columns {
		if !listed.Side {
			columns = append(columns, listed.Column)
		}
	}
	roles, err := parseRoles(m.Roles, columns)
	return roles, withName(m.folder+manifestSuffix, err)
}

// readExamples returns the tensors by the names of their columns.
func readExamples(archive *npz, columns []listedColumn, rows int) (map[string]Tensor, error) {
	tensors := map[string]Tensor{}
	for _, column := range columns {
		if column.Side {
			continue
		}
		tensor, err := archive.read(column.Tensor)
		if err != nil {
			return nil, err
		}
		if shape := append([]int{rows}, column.Shape...); !slices.Equal(tensor.Shape, shape) {
			return nil, fmt.Errorf("expected the shape %v as in the manifest, found %v", shape, tensor)
		}
		tensors[column.Name] = tensor
	}
	return tensors, nil
}
