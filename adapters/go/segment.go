package tensorinterop

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"sync"
	"weak"

	"github.com/apache/arrow-go/v18/arrow/ipc"
)

// smallSegment is the most that is copied into memory, so that many short logs take no descriptors.
const smallSegment = 1 << 18

// segment is one file of a replay buffer's records. It can still be read after it has been deleted.
type segment struct {
	path string
	// layout is the buffer's.
	layout  layout
	content *io.SectionReader
	// file is nil if the content is in memory.
	file   *os.File
	schema func() (segmentSchema, error)

	// lock guards the rest. The last batch is kept until the garbage collector runs, because the
	// writes of other segments may come between its own.
	lock         sync.Mutex
	last         weak.Pointer[arrowBatch]
	lastPosition uint64
	// compared holds the positions of the batches that have passed their checksums.
	compared map[uint64]bool
}

type segmentSchema struct {
	message []byte
	columns []Column
}

func holdSegment(path string, layout layout) (*segment, error) {
	file, info, err := openRegular(path)
	if err != nil {
		return nil, err
	}
	s := &segment{path: path, layout: layout, file: file, compared: map[uint64]bool{}}
	s.content, s.schema = io.NewSectionReader(file, 0, info.Size()), sync.OnceValues(s.readSchema)
	if info.Size() > smallSegment {
		return s, nil
	}
	defer file.Close()
	content := make([]byte, info.Size())
	_, err = io.ReadFull(file, content)
	s.content, s.file = io.NewSectionReader(bytes.NewReader(content), 0, info.Size()), nil
	return s, withName(path, err)
}

func (s *segment) close() {
	if s.file != nil {
		s.file.Close()
	}
}

func (s *segment) readSchema() (_ segmentSchema, err error) {
	defer recoverAsError(s.path, &err)
	headers, start := headerReader{s.content}, int64(0)
	if filepath.Ext(s.path) == fileSuffix {
		start = magicBytes
	}
	schema, size := headers.schemaAt(start)
	if schema == nil {
		return segmentSchema{}, errors.New("it is damaged: it does not start with a schema")
	}
	found, err := layoutOf(schema, Records)
	if err == nil && !found.equalButForPlanes(s.layout) {
		err = fmt.Errorf("expected %v as in %s, found %v", s.layout, markerName, found)
	}
	return segmentSchema{headers.read(start, size), found.columns}, err
}

// read returns the rows of an entry.
func (s *segment) read(at entry, skipChecksums bool) (loadedPart, error) {
	s.lock.Lock()
	defer s.lock.Unlock()
	batch := s.last.Value()
	if batch == nil || s.lastPosition != at.position {
		var err error
		if batch, err = s.decode(at); err != nil {
			return nil, err
		}
		s.last, s.lastPosition = weak.Make(batch), at.position
	}
	if planes, rows := batch.vectors[planesColumn].DType, batch.stored.NumRows(); planes != planeTypes[at.planes] || int64(at.row+at.rows) > rows {
		return nil, fmt.Errorf("%s: it is damaged: its index expects %d records with %s planes at byte %d, found %d with %s",
			s.path, at.row+at.rows, planeTypes[at.planes], at.position, rows, planes)
	}
	if !skipChecksums && !s.compared[at.position] {
		if row := batch.firstChanged(); row >= 0 {
			return nil, fmt.Errorf("%s: record %d of the batch at byte %d: %w. Restore the file, or delete it and its index",
				s.path, row, at.position, ErrChecksum)
		}
		s.compared[at.position] = true
	}
	return segmentRows{batch, int(at.row), s.layout.columns[planesColumn].DType}, nil
}

func (s *segment) decode(at entry) (_ *arrowBatch, err error) {
	schema, err := s.schema()
	if err != nil {
		return nil, err
	}
	defer recoverAsError(s.path, &err)
	headers := headerReader{io.NewSectionReader(s.content, int64(at.position), int64(at.size))}
	where := extent{headerBytes: 8 + int64(len(headers.messageAt(0)))}
	where.bodyBytes, where.rows = headers.Size()-where.headerBytes, rowsOf(headers.batchHeader(where))
	headers.checkBuffers(where)
	stream, err := ipc.NewReader(io.MultiReader(bytes.NewReader(schema.message), headers), ipc.WithBodySizeLimit(where.bodyBytes+1))
	if err != nil {
		return nil, err
	}
	stored, err := stream.Read()
	if err == nil {
		err = validate(stored, where.rows, func(string) bool { return true })
	}
	if err != nil {
		return nil, fmt.Errorf("the batch at byte %d: %w", at.position, err)
	}
	batch, err := newArrowBatch(stored, schema.columns)
	return &batch, err
}

// segmentRows is a batch from one row on, in a buffer whose planes may be wider than its own.
type segmentRows struct {
	*arrowBatch
	offset int
	planes DType
}

// release leaves the batch to the garbage collector, since other parts may share it.
func (r segmentRows) release() {}

func (r segmentRows) widen(into *Batch, first, rows int) {
	r.arrowBatch.widen(into, r.offset+first, rows)
}

func (r segmentRows) extra(index, first, rows int) ExtraColumn {
	return r.arrowBatch.extra(index, r.offset+first, rows)
}

func (r segmentRows) pack(into *block, first, rows int) (err error) {
	first += r.offset
	stored := r.vectors[planesColumn]
	if stored.DType == r.planes {
		return r.arrowBatch.pack(into, first, rows)
	}
	r.packLabels(into, first, rows)
	into.planes, err = appendNarrowed(into.planes, stored.floats(nil, first, rows), r.planes)
	return err
}
