package tensorinterop

import (
	"fmt"
	"hash/crc32"
	"slices"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
)

type sequence struct {
	// number counts from the start of its file, and length is the most steps of any timed stream.
	number, length int
	// values has one for each column of the layout.
	values []streamValue
}

type streamValue struct {
	// data is as in a [Tensor].
	data  []byte
	steps int
}

func (s sequence) checksum() (sum uint32) {
	for _, value := range s.values {
		sum += crc32.Checksum(value.data, castagnoli)
	}
	return sum
}

// stepBytes returns what one step takes in a [Tensor].
func (c Column) stepBytes() int64 { return int64(c.Size()) * int64(c.DType.Width()) }

// sequencePart is one Arrow batch of sequences. It copies them only as they are asked for, because
// a copy of a short one takes many times the memory that Arrow does.
type sequencePart struct {
	path    string
	first   int
	stored  arrow.RecordBatch
	streams []storedStream
	// checksums is nil if there are none to compare.
	checksums *array.Uint32
}

// storedStream is a stream or a mask in one Arrow batch.
type storedStream struct {
	vector
	// lists is nil unless it is timed.
	lists *array.List
}

func readSequencePart(file *arrowFile, index int, layout sequenceLayout, skipChecksums bool) (*sequencePart, error) {
	stored, err := file.batch(index, func(name string) bool { return name == checksumName || streamName.MatchString(name) })
	if err != nil {
		return nil, err
	}
	part := &sequencePart{path: file.path, first: file.extents[index].first, stored: stored}
	if !skipChecksums {
		part.checksums, _ = columnNamed(stored, checksumName).(*array.Uint32)
	}
	for _, column := range layout.columns {
		rows := columnNamed(stored, column.Name)
		steps := rows
		lists, isTimed := rows.(*array.List)
		if isTimed {
			steps = lists.ListValues()
		}
		values, err := vectorOf(column.Column, steps)
		if err != nil || rows.NullN()+steps.NullN() > 0 {
			return nil, fmt.Errorf("%s: the column %s has nulls; mask such steps instead", file.path, column.Name)
		}
		part.streams = append(part.streams, storedStream{values, lists})
	}
	return part, nil
}

// at copies a sequence, and adds its size to bytes, which may not pass that of a batch.
func (p *sequencePart) at(row int, bytes *int64) (sequence, error) {
	s := sequence{number: p.first + row, values: make([]streamValue, len(p.streams))}
	for i, stream := range p.streams {
		first, end := int64(row), int64(row)+1
		if stream.lists != nil {
			first, end = stream.lists.ValueOffsets(row)
			s.length = max(s.length, int(end-first))
		}
		*bytes += (end - first) * stream.stepBytes()
		if err := checkBatchLimit("bytes in a padded batch", *bytes, maxBuffer); err != nil {
			return s, withName(p.path, withName(stream.Name, err))
		}
		s.values[i] = streamValue{stream.copy(int(first), int(end-first)), int(end - first)}
	}
	if p.checksums != nil && p.checksums.IsValid(row) && p.checksums.Value(row) != s.checksum() {
		return s, changedError(p.path, Sequences, s.number)
	}
	return s, nil
}

// checkUnchanged has nothing to do, since at compares each checksum.
func (p *sequencePart) checkUnchanged() error { return nil }

func (p *sequencePart) release() { p.stored.Release() }

func (s storedStream) copy(first, steps int) []byte {
	if s.DType == Bool {
		return appendBytesOfBits(nil, s.data(), first*s.Size(), steps*s.Size())
	}
	return slices.Clone(s.bytes(first, steps))
}
