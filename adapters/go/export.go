package tensorinterop

import (
	"archive/zip"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"

	"github.com/apache/arrow-go/v18/arrow/ipc"
)

// export is a gotch export, as its manifest describes it.
type export struct {
	Format  string
	Version int
	Columns []struct {
		Column
		Side bool
	}
	Batches []struct {
		Records int
		Files   []string
	}
	folder string
}

// OpenExport opens a gotch export, to read it in the order of its manifest and with its
// extra columns. To train on one, gotch's own ts.ReadNpz is enough.
func OpenExport(folder string) (*Dataset, error) {
	folder, err := filepath.Abs(folder)
	if err == nil {
		folder, err = filepath.EvalSymlinks(folder)
	}
	if err != nil {
		return nil, err
	}
	manifest, err := os.ReadFile(folder + ".manifest.json")
	if err != nil {
		return nil, err
	}
	e := &export{folder: folder}
	if err := e.parse(manifest); err != nil {
		return nil, fmt.Errorf("%s.manifest.json: %w", folder, err)
	}
	return &Dataset{e.columns(false), e.read}, nil
}

func (e *export) parse(manifest []byte) error {
	if err := json.Unmarshal(manifest, e); err != nil {
		return err
	}
	if e.Format != "gotch" || e.Version != 1 {
		return fmt.Errorf("expected gotch version 1, found %q version %d", e.Format, e.Version)
	}
	for _, batch := range e.Batches {
		if batch.Records < 1 || len(batch.Files) != 1 || !filepath.IsLocal(batch.Files[0]) {
			return fmt.Errorf("expected records in one file within the folder, found %v", batch)
		}
	}
	return checkCanonical(e.columns(false))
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

func (e *export) read(yield func(*Batch) bool) error {
	first := 0
	for i, listed := range e.Batches {
		side, err := e.readSide(i)
		if err != nil {
			return err
		}
		path := filepath.Join(e.folder, listed.Files[0])
		batch, err := e.readBatch(path, first, listed.Records, side)
		if err != nil {
			return fmt.Errorf("%s: %w", path, err)
		}
		if !yield(batch) {
			break
		}
		first += listed.Records
	}
	return nil
}

// readSide reads one batch of the columns that npz has no room for.
func (e *export) readSide(index int) (vectors []vector, err error) {
	columns := e.columns(true)
	if len(columns) == 0 {
		return nil, nil
	}
	mismatch := errors.New("it does not match the manifest")
	err = withArrowFile(e.folder+".extras.arrow", func(file *ipc.FileReader) error {
		found, err := describe(file.Schema())
		if err != nil || fmt.Sprint(found) != fmt.Sprint(columns) || index >= file.NumRecords() {
			return mismatch
		}
		vectors, err = readVectors(file, index, columns)
		if err == nil && vectors[0].rows.Len() != e.Batches[index].Records {
			return mismatch
		}
		return err
	})
	return vectors, err
}

func (e *export) readBatch(path string, first, rows int, side []vector) (*Batch, error) {
	archive, err := zip.OpenReader(path)
	if err != nil {
		return nil, err
	}
	defer archive.Close()
	batch := &Batch{}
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
		data, dtype, err := readNpy(&archive.Reader, tensor.name, shape, Uint8, Float32)
		if err != nil {
			return nil, err
		}
		*tensor.into = widen(data, dtype)
	}
	for _, entry := range e.Columns[coreColumns:] {
		var extra ExtraColumn
		if entry.Side {
			extra, side = side[0].extra(0, rows), side[1:]
		} else if extra, err = readExtra(&archive.Reader, entry.Column, first, rows); err != nil {
			return nil, err
		}
		batch.Extras = append(batch.Extras, extra)
	}
	return batch, nil
}

func readExtra(archive *zip.Reader, column Column, first, rows int) (ExtraColumn, error) {
	stored := column.DType
	if stored == Bool {
		stored = Uint8
	}
	data, _, err := readNpy(archive, column.Name, append([]int{rows}, column.Shape...), stored)
	if err != nil {
		return ExtraColumn{}, err
	}
	mask, err := readMask(archive, column, rows)
	if err != nil {
		return ExtraColumn{}, err
	}
	extra, width := ExtraColumn{column, make([][]byte, rows)}, len(data)/rows
	for row := range rows {
		value := slices.Clip(data[row*width:][:width])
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
func readMask(archive *zip.Reader, column Column, rows int) ([]float32, error) {
	if len(column.Shape) == 0 {
		data, _, err := readNpy(archive, column.Name+"_mask", []int{rows}, Float32)
		if !errors.Is(err, fs.ErrNotExist) {
			return widen(data, Float32), err
		}
	}
	return slices.Repeat([]float32{1}, rows), nil
}
