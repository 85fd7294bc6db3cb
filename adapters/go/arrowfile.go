package tensorinterop

import (
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/ipc"
)

const kindKey, versionKey = "interop.kind", "interop.version"

// arrowFile is an Arrow IPC file that holds no descriptor between reads.
type arrowFile struct {
	path   string
	schema *arrow.Schema
	// rows holds the length of each batch.
	rows   []int
	reader *ipc.FileReader
}

func openArrowFile(path string) (_ *arrowFile, err error) {
	opened, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer opened.Close()
	source := reopened{}
	if source.path, err = filepath.Abs(path); err != nil {
		return nil, err
	}
	if source.identity, err = opened.Stat(); err != nil {
		return nil, err
	}
	defer blame(path, &err)
	size, file := source.identity.Size(), &arrowFile{path: path}
	headers := framing{io.NewSectionReader(opened, 0, size)}
	if file.rows, err = headers.batchLengths(); err != nil {
		return nil, err
	}
	// arrow-go already holds a batch's body to the size of the file.
	file.reader, err = ipc.NewFileReader(io.NewSectionReader(source, 0, size),
		ipc.WithAllocator(&buffers), ipc.WithBodySizeLimit(0))
	if err != nil {
		return nil, err
	}
	file.schema = file.reader.Schema()
	for index, rows := range file.rows {
		// Nothing else reads an empty batch, so nothing would notice a length that damage made 0.
		if rows == 0 {
			if _, err := file.validBatch(index, func(string) bool { return false }); err != nil {
				return nil, err
			}
		}
	}
	return file, headers.checkSchema(file.schema)
}

// blame names the file in an error. A panic over damaged bytes becomes one too.
func blame(path string, err *error) {
	if cause := recover(); cause != nil {
		*err = fmt.Errorf("it is damaged: %v", cause)
	}
	*err = naming(path, *err)
}

func (f *arrowFile) metadata(key string) string {
	value, _ := f.schema.Metadata().GetValue(key)
	return value
}

func (f *arrowFile) checkKind(wanted string) error {
	if kind, version := f.metadata(kindKey), f.metadata(versionKey); kind != wanted || version != "1" {
		return fmt.Errorf("expected %s version 1, found %q version %q", wanted, kind, version)
	}
	if fields, ok := f.schema.FieldsByName(checksumName); ok && fields[0].Type.ID() != arrow.UINT32 {
		return fmt.Errorf("expected %s to be a uint32 column; drop or rename it", checksumName)
	}
	return nil
}

// batch reads one batch, and validates the columns that are used. Releasing it lets the next one
// use its memory.
func (f *arrowFile) batch(index int, used func(name string) bool) (batch arrow.RecordBatch, err error) {
	defer blame(f.path, &err)
	return f.validBatch(index, used)
}

func (f *arrowFile) validBatch(index int, used func(name string) bool) (arrow.RecordBatch, error) {
	batch, err := f.reader.RecordBatchAt(index)
	if err != nil {
		return nil, err
	}
	for i, column := range batch.Columns() {
		if column.Len() != f.rows[index] {
			return nil, fmt.Errorf("it is damaged: batch %d has %d rows, and a column of %d",
				index, f.rows[index], column.Len())
		}
		// arrow-go would refuse some sound columns that a trainer ignores, such as one of nulls.
		if name := batch.ColumnName(i); used(name) {
			if err := array.ValidateFull(column); err != nil {
				return nil, naming(name, err)
			}
		}
	}
	return batch, nil
}

// changed is the error for a row that fails its checksum.
func (f *arrowFile) changed(noun string, batch, row int) error {
	for _, rows := range f.rows[:batch] {
		row += rows
	}
	return fmt.Errorf("%s: %s %d: %w. Restore the file; if you edited it on purpose, remove its %s column",
		f.path, noun, row, ErrChecksum, checksumName)
}

// columnNamed returns nil if the batch has no such column.
func columnNamed(batch arrow.RecordBatch, name string) arrow.Array {
	if indices := batch.Schema().FieldIndices(name); len(indices) > 0 {
		return batch.Column(indices[0])
	}
	return nil
}

// reopened opens its file for each read.
type reopened struct {
	path     string
	identity os.FileInfo
}

func (r reopened) ReadAt(into []byte, offset int64) (int, error) {
	file, err := os.Open(r.path)
	if err != nil {
		return 0, err
	}
	defer file.Close()
	now, err := file.Stat()
	if err != nil {
		return 0, err
	}
	if was := r.identity; !os.SameFile(now, was) || now.Size() != was.Size() || !now.ModTime().Equal(was.ModTime()) {
		return 0, errors.New("it has changed since it was opened; open it again")
	}
	return file.ReadAt(into, offset)
}
