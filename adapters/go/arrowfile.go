package tensorinterop

import (
	"fmt"
	"io"
	"path/filepath"
	"strings"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/ipc"
)

// arrowFile is an Arrow IPC file that holds no descriptor between reads.
type arrowFile struct {
	path    string
	schema  *arrow.Schema
	extents []extent
	source  unchangedFile
	// reader and schema are nil after releaseReader.
	reader *ipc.FileReader
}

func openArrowFile(path string) (_ *arrowFile, err error) {
	opened, identity, err := openRegular(path)
	if err != nil {
		return nil, err
	}
	defer opened.Close()
	source := unchangedFile{identity: identity}
	if source.path, err = filepath.Abs(path); err != nil {
		return nil, err
	}
	defer recoverAsError(path, &err)
	size, file := source.identity.Size(), &arrowFile{path: path, source: source}
	headers := headerReader{io.NewSectionReader(opened, 0, size)}
	file.extents = headers.extents()
	if file.reader, err = file.newReader(); err != nil {
		return nil, err
	}
	file.schema = file.reader.Schema()
	for index, at := range file.extents {
		// Nothing else reads an empty batch, so nothing would notice a length that damage made 0.
		if at.rows == 0 {
			if _, err := file.validBatch(headers, index, func(string) bool { return false }); err != nil {
				return nil, err
			}
		}
	}
	return file, headers.checkSchema(file.schema)
}

func (f *arrowFile) newReader() (*ipc.FileReader, error) {
	return ipc.NewFileReader(io.NewSectionReader(f.source, 0, f.source.identity.Size()),
		ipc.WithAllocator(&buffers), ipc.WithBodySizeLimit(maxBuffer))
}

// releaseReader lets thousands of shards be open at once. A long footer is kept, because reading
// it again for each of its batches would take quadratic time.
func (f *arrowFile) releaseReader() {
	if len(f.extents) <= 256 {
		f.reader, f.schema = nil, nil
	}
}

// recoverAsError turns a panic over damaged bytes into an error, and names the file in any error.
func recoverAsError(path string, err *error) {
	switch cause := recover().(type) {
	case nil:
	case errorPanic:
		*err = cause.error
	default:
		*err = fmt.Errorf("it is damaged: %v", cause)
	}
	*err = withName(path, *err)
}

// batch reads one batch, and validates the columns that are used. Releasing it lets the next one
// use its memory.
func (f *arrowFile) batch(index int, used func(name string) bool) (_ arrow.RecordBatch, err error) {
	defer recoverAsError(f.path, &err)
	opened, err := f.source.open()
	if err != nil {
		return nil, err
	}
	defer opened.Close()
	return f.validBatch(headerReader{io.NewSectionReader(opened, 0, f.source.identity.Size())}, index, used)
}

func (f *arrowFile) validBatch(headers headerReader, index int, used func(name string) bool) (_ arrow.RecordBatch, err error) {
	at, reader := f.extents[index], f.reader
	headers.checkBuffers(at)
	if reader == nil {
		if reader, err = f.newReader(); err != nil {
			return nil, err
		}
	}
	batch, err := reader.RecordBatchAt(index)
	if err != nil {
		return nil, err
	}
	if err := validate(batch, at.rows, used); err != nil {
		return nil, fmt.Errorf("batch %d: %w", index, err)
	}
	return batch, nil
}

func validate(batch arrow.RecordBatch, rows int, used func(name string) bool) error {
	for i, column := range batch.Columns() {
		if column.Len() != rows {
			return fmt.Errorf("it is damaged: it has %d rows, and a column of %d", rows, column.Len())
		}
		// arrow-go would refuse some sound columns that a trainer ignores, such as one of nulls.
		if name := batch.ColumnName(i); used(name) {
			if err := array.ValidateFull(column); err != nil {
				return withName(name, err)
			}
		}
	}
	return nil
}

// changedError is that for a row of a file that fails its checksum.
func changedError(path string, kind Kind, row int) error {
	return fmt.Errorf("%s: %s %d: %w. Restore the file; if you edited it on purpose, remove its %s column",
		path, strings.TrimSuffix(string(kind), "s"), row, ErrChecksum, checksumName)
}

// columnNamed returns nil if the batch has no such column.
func columnNamed(batch arrow.RecordBatch, name string) arrow.Array {
	if indices := batch.Schema().FieldIndices(name); len(indices) > 0 {
		return batch.Column(indices[0])
	}
	return nil
}
