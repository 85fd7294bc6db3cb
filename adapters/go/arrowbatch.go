package tensorinterop

import (
	"hash/crc32"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
)

// arrowBatch is one batch of records or examples as it is stored.
type arrowBatch struct {
	stored  arrow.RecordBatch
	vectors []vector
	// path and first, the number of its first row in that file, are for errors.
	path  string
	first int
}

func readVectors(file *arrowFile, index int, columns []Column) (arrowBatch, error) {
	stored, err := file.batch(index, func(string) bool { return true })
	if err != nil {
		return arrowBatch{}, err
	}
	batch, err := newArrowBatch(stored, columns)
	batch.path, batch.first = file.path, file.extents[index].first
	return batch, withName(file.path, err)
}

func newArrowBatch(stored arrow.RecordBatch, columns []Column) (batch arrowBatch, err error) {
	batch = arrowBatch{stored: stored, vectors: make([]vector, len(columns))}
	for i, column := range columns {
		if i == planesColumn && metadataOf(stored.Schema(), versionKey) == scaledVersion {
			batch.vectors[i], err = scaledVector(column, stored)
		} else {
			batch.vectors[i], err = vectorOf(column, columnNamed(stored, column.Name))
		}
		if err != nil {
			return arrowBatch{}, err
		}
	}
	return batch, nil
}

func (b arrowBatch) release() { b.stored.Release() }

// checkUnchanged has nothing to do, since an Arrow batch that fails its checksums is not read.
func (b arrowBatch) checkUnchanged() error { return nil }

// firstChanged returns the first row that fails its checksum, or -1.
func (b arrowBatch) firstChanged() int {
	checksums, ok := columnNamed(b.stored, checksumName).(*array.Uint32)
	if !ok {
		return -1
	}
	var cell []byte
	widest := 0
	for _, vector := range b.vectors {
		widest = max(widest, vector.valueBytes())
	}
	buffer := make([]byte, 0, widest)
	for row := range int(b.stored.NumRows()) {
		var sum uint32
		for _, vector := range b.vectors {
			cell = appendValue(cell[:0], vector.value(buffer, row), vector.Column)
			sum += crc32.Checksum(cell, castagnoli)
		}
		if checksums.IsValid(row) && checksums.Value(row) != sum {
			return row
		}
	}
	return -1
}

// batchRows is 256, or fewer if their floats would pass 256 MiB.
func (b arrowBatch) batchRows() int {
	return min(256, 1<<26/(b.vectors[planesColumn].Size()+b.vectors[policyColumn].Size()))
}

func (b arrowBatch) widen(into *Batch, first, rows int) {
	into.Planes = b.vectors[planesColumn].floats(into.Planes, first, rows)
	into.Policy = b.vectors[policyColumn].floats(into.Policy, first, rows)
	into.Outcome, into.OutcomeMask = b.outcomes(first, rows)
	into.PolicyMask = nil
	into.PlanesShape, into.Extras = [3]int(b.vectors[planesColumn].Shape), into.Extras[:0]
	for _, extra := range b.vectors[coreColumns:] {
		into.Extras = append(into.Extras, extra.extra(first, rows))
	}
}

func (b arrowBatch) extra(index, first, rows int) ExtraColumn {
	return b.vectors[index].extra(first, rows)
}

func (b arrowBatch) pack(into *block, first, rows int) error {
	into.planes = b.vectors[planesColumn].appendPacked(into.planes, first, rows)
	b.packLabels(into, first, rows)
	return nil
}

func (b arrowBatch) packLabels(into *block, first, rows int) {
	into.policy = b.vectors[policyColumn].appendPacked(into.policy, first, rows)
	outcome, mask := b.outcomes(first, rows)
	into.outcome, into.outcomeMask = append(into.outcome, outcome...), append(into.outcomeMask, mask...)
	into.policyMask = append(into.policyMask, orOnes(nil, rows)...)
}

func (b arrowBatch) outcomes(first, rows int) (outcome, mask []float32) {
	stored := b.vectors[outcomeColumn]
	outcome, mask = stored.floats(nil, first, rows), make([]float32, rows)
	for row := range rows {
		if stored.rows.IsNull(first + row) {
			outcome[row] = 0
		} else {
			mask[row] = 1
		}
	}
	return outcome, mask
}
