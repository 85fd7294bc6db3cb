package tensorinterop

import (
	"errors"
	"io/fs"
	"slices"
)

// exportedBatch is one file of an export, as it is stored.
type exportedBatch struct {
	columns                              []Column
	first, rows                          int
	planes, policy, outcome, outcomeMask Tensor
	// policyMask is nil if the file has none.
	policyMask []float32
	extras     []ExtraColumn
	// compareChecksums is set by the export, which knows what has been compared.
	compareChecksums func() error
}

// read takes the side columns as they are, and the rest from the archive.
func (b *exportedBatch) read(archive *npz, side map[string]ExtraColumn) (err error) {
	for _, core := range []struct {
		name  string
		shape []int
		into  *Tensor
	}{
		{"planes", b.columns[planesColumn].Shape, &b.planes},
		{"policy", b.columns[policyColumn].Shape, &b.policy},
		{"outcome", []int{1}, &b.outcome},
		{"outcome_mask", []int{1}, &b.outcomeMask},
	} {
		if *core.into, err = archive.expect(core.name, append([]int{b.rows}, core.shape...), Uint8, Float32); err != nil {
			return err
		}
	}
	for _, column := range b.columns[coreColumns:] {
		extra, ok := side[column.Name]
		if !ok {
			if extra, err = readExtra(archive, column, b.first, b.rows); err != nil {
				return err
			}
		}
		b.extras = append(b.extras, extra)
	}
	if archive.members["policy_mask"] == nil || slices.Contains(archive.namesRead, "policy_mask") {
		return nil
	}
	mask, err := archive.expect("policy_mask", []int{b.rows, 1}, Float32)
	b.policyMask = widen(nil, mask.Data, Float32)
	return err
}

func (b *exportedBatch) checkUnchanged() error { return b.compareChecksums() }

func (b *exportedBatch) batchRows() int { return b.rows }

func (b *exportedBatch) release() {
	for _, tensor := range []Tensor{b.planes, b.policy, b.outcome, b.outcomeMask} {
		buffers.Free(tensor.Data)
	}
}

func (b *exportedBatch) widen(into *Batch, first, rows int) {
	floats := func(old []float32, stored Tensor) []float32 {
		width := len(stored.Data) / b.rows
		return widen(old, stored.Data[first*width:][:rows*width], stored.DType)
	}
	into.Planes, into.Policy = floats(into.Planes, b.planes), floats(into.Policy, b.policy)
	into.Outcome, into.OutcomeMask = floats(into.Outcome, b.outcome), floats(into.OutcomeMask, b.outcomeMask)
	if into.PolicyMask = nil; b.policyMask != nil {
		into.PolicyMask = slices.Clone(b.policyMask[first:][:rows])
	}
	into.PlanesShape, into.Extras = [3]int(b.columns[planesColumn].Shape), into.Extras[:0]
	for index := coreColumns; index < len(b.columns); index++ {
		into.Extras = append(into.Extras, b.extra(index, first, rows))
	}
}

func (b *exportedBatch) extra(index, first, rows int) ExtraColumn {
	return ExtraColumn{b.columns[index], b.extras[index-coreColumns].Rows[first:][:rows]}
}

func (b *exportedBatch) pack(into *block, first, rows int) (err error) {
	var record Batch
	for row := first; row < first+rows; row++ {
		b.widen(&record, row, 1)
		if into.planes, err = appendNarrowed(into.planes, record.Planes, b.columns[planesColumn].DType); err != nil {
			return &InexactError{"planes", b.first + row, err.Error()}
		}
		into.policy = append(into.policy, bytesOf(record.Policy)...)
		into.outcome, into.outcomeMask = append(into.outcome, record.Outcome...), append(into.outcomeMask, record.OutcomeMask...)
		into.policyMask = append(into.policyMask, orOnes(record.PolicyMask, 1)...)
	}
	return nil
}

func readExtra(archive *npz, column Column, first, rows int) (ExtraColumn, error) {
	stored := column.DType
	if stored == Bool {
		stored = Uint8
	}
	values, err := archive.expect(column.Name, append([]int{rows}, column.Shape...), stored)
	if err != nil {
		return ExtraColumn{}, err
	}
	mask, err := readMask(archive, column, rows)
	if err != nil {
		return ExtraColumn{}, err
	}
	extra, width := ExtraColumn{column, make([][]byte, rows)}, len(values.Data)/rows
	for row := range rows {
		value := slices.Clip(values.Data[row*width:][:width])
		known, err := isKnown(mask[row], slices.Equal(value, make([]byte, width)))
		if known && column.DType == Bool {
			value, err = appendNarrowed(nil, widen(nil, value, Uint8), Bool)
		}
		if err != nil {
			return ExtraColumn{}, &InexactError{column.Name, first + row, err.Error()}
		}
		if known {
			extra.Rows[row] = value
		}
	}
	return extra, nil
}

// readMask returns all ones unless the column is a scalar with nulls in this batch.
func readMask(archive *npz, column Column, rows int) ([]float32, error) {
	if len(column.Shape) == 0 {
		mask, err := archive.expect(column.Name+"_mask", []int{rows}, Float32)
		if !errors.Is(err, fs.ErrNotExist) {
			return widen(nil, mask.Data, Float32), err
		}
	}
	return orOnes(nil, rows), nil
}
