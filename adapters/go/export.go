package tensorinterop

import (
	"errors"
	"fmt"
	"io/fs"
	"slices"
	"sync"
)

// export is a gotch export of records.
type export struct {
	manifest
	side func() (*arrowFile, error)
}

// OpenExport opens a gotch export, to read it in the order of its manifest and with its
// extra columns. To train on one, gotch's own ts.ReadNpz is enough.
func OpenExport(folder string) (*Dataset, error) {
	e := &export{}
	if err := e.read(folder, "records"); err != nil {
		return nil, err
	}
	e.side = sync.OnceValues(func() (*arrowFile, error) { return openArrowFile(e.folder + ".extras.arrow") })
	dataset := &Dataset{Columns: e.columns(false), Encoding: e.Encoding}
	if err := checkCanonical(dataset.Columns); err != nil {
		return nil, fmt.Errorf("%s%s: %w", e.folder, manifestSuffix, err)
	}
	for i, listed := range e.Batches {
		first := dataset.Len()
		dataset.addPart(listed.Records, func() (loadedPart, error) { return e.load(i, first) })
	}
	return dataset, nil
}

func (e *export) columns(onlySide bool) []Column {
	var columns []Column
	for _, entry := range e.Columns {
		if entry.Side || !onlySide {
			columns = append(columns, entry.Column)
		}
	}
	return columns
}

// exportedBatch is one file of an export.
type exportedBatch struct {
	*Batch
	columns []Column
	first   int
	// damage is left for the digest to locate, but stops a loader.
	damage error
}

func (b exportedBatch) batches(yield func(*Batch) bool) bool { return yield(b.Batch) }

func (b exportedBatch) release() {}

func (b exportedBatch) pack(into *block, first, rows int) error {
	for row := first; row < first+rows; row++ {
		var err error
		size := b.columns[planesColumn].Size()
		into.planes, err = appendNarrowed(into.planes, b.Planes[row*size:][:size], b.columns[planesColumn].DType)
		if err != nil {
			return &InexactError{"planes", b.first + row, err.Error()}
		}
	}
	moves := b.columns[policyColumn].Size()
	into.policy = append(into.policy, bytesOf(b.Policy[first*moves:][:rows*moves])...)
	into.outcome = append(into.outcome, b.Outcome[first:][:rows]...)
	into.mask = append(into.mask, b.OutcomeMask[first:][:rows]...)
	for index, values := range into.extras {
		into.extras[index] = append(values, b.Extras[index-coreColumns].Rows[first:][:rows]...)
	}
	return b.damage
}

func (e *export) load(index, first int) (loadedPart, error) {
	side, err := e.readSide(index)
	if err != nil {
		return nil, err
	}
	loaded := exportedBatch{columns: e.columns(false), first: first}
	loaded.damage, err = withNpz(e.path(index), func(archive *npz) (err error) {
		loaded.Batch, err = e.readBatch(archive, first, e.Batches[index].Records, side)
		return err
	})
	return loaded, err
}

// readSide reads one batch of the columns that npz has no room for.
func (e *export) readSide(index int) ([]ExtraColumn, error) {
	columns, rows := e.columns(true), e.Batches[index].Records
	if len(columns) == 0 {
		return nil, nil
	}
	file, err := e.side()
	if err != nil {
		return nil, err
	}
	found, err := describe(file.schema)
	if err != nil || fmt.Sprint(found) != fmt.Sprint(columns) || index >= len(file.rows) || file.rows[index] != rows {
		return nil, fmt.Errorf("%s: it does not match the manifest", file.path)
	}
	stored, err := readVectors(file, index, columns)
	if err != nil {
		return nil, err
	}
	defer stored.release()
	var extras []ExtraColumn
	for _, vector := range stored.vectors {
		extras = append(extras, vector.extra(0, rows))
	}
	return extras, nil
}

func (e *export) readBatch(archive *npz, first, rows int, side []ExtraColumn) (*Batch, error) {
	batch := &Batch{PlanesShape: [3]int(e.Columns[planesColumn].Shape)}
	for _, tensor := range []struct {
		name  string
		shape []int
		into  *[]float32
	}{
		{"planes", e.Columns[planesColumn].Shape, &batch.Planes},
		{"policy", e.Columns[policyColumn].Shape, &batch.Policy},
		{"outcome", []int{1}, &batch.Outcome},
		{"outcome_mask", []int{1}, &batch.OutcomeMask},
	} {
		shape := append([]int{rows}, tensor.shape...)
		stored, err := archive.expect(tensor.name, shape, Uint8, Float32)
		if err != nil {
			return nil, err
		}
		*tensor.into = widen(stored.Data, stored.DType)
	}
	for _, entry := range e.Columns[coreColumns:] {
		if entry.Side {
			batch.Extras, side = append(batch.Extras, side[0]), side[1:]
			continue
		}
		extra, err := readExtra(archive, entry.Column, first, rows)
		if err != nil {
			return nil, err
		}
		batch.Extras = append(batch.Extras, extra)
	}
	return batch, nil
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
			value, err = appendNarrowed(nil, widen(value, Uint8), Bool)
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
			return widen(mask.Data, Float32), err
		}
	}
	return slices.Repeat([]float32{1}, rows), nil
}
