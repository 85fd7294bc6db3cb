package tensorinterop

import (
	"errors"
	"io/fs"
	"math/bits"

	"github.com/apache/arrow-go/v18/arrow/ipc"
)

// WriterOptions say what a [Writer] stores.
type WriterOptions struct {
	// Columns are those of [RecordColumns], then any extra ones.
	Columns []Column
	// Encoding is named "raw" unless it has a name. A built-in name brings its facts.
	Encoding Encoding
	// Uncompressed leaves out zstd, so that readers can map the file.
	Uncompressed bool
	// Overwrite allows an existing file to be replaced.
	Overwrite bool
}

// Writer stores canonical records, with checksums, in one Arrow file. The file appears only when
// [Writer.Close] succeeds. For records that cannot be made again, use a [BufferWriter].
// A writer is for one goroutine at a time.
type Writer struct {
	encoder   encoder
	file      *stagedFile
	arrow     *ipc.FileWriter
	builder   batchBuilder
	batchRows int
	// pending holds the cells of each record that is not yet in the file.
	pending [][][]byte
	// err ends the writer's life.
	err error
}

// CreateArrow starts a file of canonical records.
func CreateArrow(path string, options WriterOptions) (*Writer, error) {
	stored, err := layoutToWrite(options.Columns, options.Encoding)
	if err != nil {
		return nil, withName(path, err)
	}
	w := &Writer{encoder: newEncoder(stored), builder: newBatchBuilder(stored), batchRows: rowsPerBatch(stored.columns)}
	if w.file, err = stage(path, options.Overwrite); err != nil {
		return nil, err
	}
	settings := []ipc.Option{ipc.WithSchema(w.builder.schema)}
	if !options.Uncompressed {
		settings = append(settings, ipc.WithZstd())
	}
	if w.arrow, err = ipc.NewFileWriter(w.file, settings...); err != nil {
		return nil, w.fail(err)
	}
	return w, nil
}

// rowsPerBatch is a block of the shuffle, or the half, quarter and so on that fits in 32 MiB.
func rowsPerBatch(columns []Column) int {
	size := 0
	for _, column := range columns {
		size += column.valueBytes()
	}
	return 1 << (bits.Len(uint(max(1, min(blockRecords, 1<<25/size)))) - 1)
}

// Write copies the records of a batch, which may be as few as one. A nil OutcomeMask means that
// every outcome is known but a NaN, and Extras are in the order of the writer's columns.
//
// A batch that does not fit the columns is refused whole, and the writer stays usable.
// For a value that its column's type cannot hold, the error is an [*InexactError].
func (w *Writer) Write(batch *Batch) error {
	if w.err != nil {
		return w.err
	}
	records, err := w.encoder.cellsOf(*batch)
	if err != nil {
		return withName(w.file.target, err)
	}
	w.pending = append(w.pending, records...)
	for len(w.pending) >= w.batchRows {
		if err := w.flush(w.batchRows); err != nil {
			return w.fail(err)
		}
	}
	return nil
}

// Close finishes the file and gives it its name.
func (w *Writer) Close() error {
	if w.err != nil {
		return w.err
	}
	if err := errors.Join(w.flush(len(w.pending)), w.arrow.Close()); err != nil {
		return w.fail(err)
	}
	w.err = withName(w.file.target, fs.ErrClosed)
	return w.file.commit()
}

// Abort throws away what was written. After Close it does nothing, so it can be deferred.
func (w *Writer) Abort() {
	if w.err == nil {
		w.fail(fs.ErrClosed)
	}
}

func (w *Writer) fail(err error) error {
	w.file.discard()
	w.err = withName(w.file.target, err)
	return w.err
}

func (w *Writer) flush(rows int) error {
	if rows == 0 {
		return nil
	}
	batch, err := w.builder.build(w.pending[:rows])
	if err != nil {
		return err
	}
	clear(w.pending[:rows])
	w.pending = w.pending[rows:]
	return w.arrow.Write(batch)
}
