package tensorinterop

import (
	"fmt"
	"hash/crc32"
	"slices"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
)

// sequence holds a value for each column of the layout.
type sequence []struct {
	// data is as in a [Tensor].
	data  []byte
	steps int
}

func (s sequence) checksum() (sum uint32) {
	for _, value := range s {
		sum += crc32.Checksum(value.data, castagnoli)
	}
	return sum
}

// stepBytes returns what one step takes in a [Tensor].
func (c Column) stepBytes() int64 { return int64(c.Size()) * int64(c.DType.Width()) }

// sequenceReader copies sequences only as they are asked for, because a copy of a short one takes
// many times the memory that Arrow does.
type sequenceReader struct {
	file   *arrowFile
	layout sequenceLayout

	// batch is the last of the loaded Arrow batches, and has left rows still to give.
	batch        arrow.RecordBatch
	loaded, left int
	streams      []storedStream
	checksums    *array.Uint32
}

// storedStream is a stream or a mask in one Arrow batch.
type storedStream struct {
	vector
	span func(row int) (first, end int64)
}

// take returns the next sequences, which are fewer than count only at the end of the file.
func (r *sequenceReader) take(count int) (sequences []sequence, err error) {
	var bytes int64
	for len(sequences) < count && (r.left > 0 || r.loaded < len(r.file.extents)) {
		if r.left == 0 {
			if err := r.load(); err != nil {
				return nil, err
			}
			continue
		}
		row, next := int(r.batch.NumRows())-r.left, make(sequence, len(r.streams))
		for i, stream := range r.streams {
			first, end := stream.span(row)
			bytes += (end - first) * stream.stepBytes()
			if err := checkBatchLimit("bytes in a padded batch", bytes, maxBuffer); err != nil {
				return nil, withName(r.file.path, withName(stream.Name, err))
			}
			next[i].data, next[i].steps = stream.copy(int(first), int(end-first)), int(end-first)
		}
		if r.checksums != nil && r.checksums.IsValid(row) && r.checksums.Value(row) != next.checksum() {
			return nil, r.file.changed("sequence", r.loaded-1, row)
		}
		sequences, r.left = append(sequences, next), r.left-1
	}
	return sequences, nil
}

func (r *sequenceReader) load() (err error) {
	r.release()
	used := func(name string) bool { return name == checksumName || streamName.MatchString(name) }
	if r.batch, err = r.file.batch(r.loaded, used); err != nil {
		return err
	}
	r.loaded, r.left, r.streams = r.loaded+1, int(r.batch.NumRows()), nil
	r.checksums, _ = columnNamed(r.batch, checksumName).(*array.Uint32)
	for _, column := range r.layout.columns {
		stored := columnNamed(r.batch, column.Name)
		steps, span := stored, func(row int) (int64, int64) { return int64(row), int64(row) + 1 }
		if list, ok := stored.(*array.List); ok {
			steps, span = list.ListValues(), list.ValueOffsets
		}
		values, err := vectorOf(column.Column, steps)
		if err != nil || stored.NullN()+steps.NullN() > 0 {
			return fmt.Errorf("%s: the column %s has nulls; mask such steps instead", r.file.path, column.Name)
		}
		r.streams = append(r.streams, storedStream{values, span})
	}
	return nil
}

func (r *sequenceReader) release() {
	if r.batch != nil {
		r.batch.Release()
		r.batch = nil
	}
}

func (s storedStream) copy(first, steps int) []byte {
	if s.DType == Bool {
		return appendBytesOfBits(nil, s.data(), first*s.Size(), steps*s.Size())
	}
	return slices.Clone(s.bytes(first, steps))
}
