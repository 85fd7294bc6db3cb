package tensorinterop

import (
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"math"
	"os"
	"path/filepath"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/ipc"
	flatbuffers "github.com/google/flatbuffers/go"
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
	// arrow-go already holds a batch's body to the size of the file.
	file.reader, err = ipc.NewFileReader(io.NewSectionReader(source, 0, size),
		ipc.WithAllocator(&buffers), ipc.WithBodySizeLimit(0))
	if err != nil {
		return nil, err
	}
	file.schema = file.reader.Schema()
	if file.rows, err = batchLengths(opened, size); err != nil {
		return nil, err
	}
	return file, nil
}

// blame names the file in an error. A damaged file can make flatbuffers panic, which becomes one too.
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

// batch reads and validates one batch. Releasing it lets the next one use its memory.
func (f *arrowFile) batch(index int) (batch arrow.RecordBatch, err error) {
	defer blame(f.path, &err)
	if batch, err = f.reader.RecordBatchAt(index); err != nil {
		return nil, err
	}
	return batch, array.ValidateRecordFull(batch)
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

// batchLengths reads each batch's header. arrow-go tells a length only after decompressing the batch.
func batchLengths(file io.ReaderAt, size int64) (lengths []int, err error) {
	const (
		trailerBytes, blockBytes = 4 + 6, 24
		// Positions in the vtables of Arrow's Footer, Message and RecordBatch.
		batchesField, headerField, lengthField = 10, 8, 4
	)
	read := func(offset, count int64) []byte {
		data := make([]byte, max(0, min(count, size)))
		if _, err := file.ReadAt(data, offset); err != nil {
			panic(err)
		}
		return data
	}
	root := func(data []byte) flatbuffers.Table {
		return flatbuffers.Table{Bytes: data, Pos: flatbuffers.GetUOffsetT(data)}
	}
	footerBytes := int64(binary.LittleEndian.Uint32(read(size-trailerBytes, 4)))
	footer := root(read(size-trailerBytes-footerBytes, footerBytes))
	blocks := flatbuffers.UOffsetT(footer.Offset(batchesField))
	for i := 0; blocks != 0 && i < footer.VectorLen(blocks); i++ {
		block := footer.Vector(blocks) + flatbuffers.UOffsetT(i*blockBytes)
		framed := read(footer.GetInt64(block), int64(footer.GetInt32(block+8)))
		message := root(bytes.TrimPrefix(framed, []byte("\xff\xff\xff\xff"))[4:])
		var header flatbuffers.Table
		message.Union(&header, flatbuffers.UOffsetT(message.Offset(headerField)))
		length := header.GetInt64Slot(lengthField, 0)
		if length < 0 || length > math.MaxInt32 {
			return nil, fmt.Errorf("batch %d claims %d rows", i, length)
		}
		lengths = append(lengths, int(length))
	}
	return lengths, nil
}
