package tensorinterop

import (
	"crypto/sha256"
	"encoding/binary"
	"encoding/hex"
	"errors"
	"fmt"
	"hash"
	"hash/crc32"
	"io"
	"maps"
	"slices"
	"strings"

	"tensorinterop/internal/verify"
)

var castagnoli = crc32.MakeTable(crc32.Castagnoli)

// Digest is the fingerprint of a dataset's values, as schemas/digest.md defines it.
type Digest struct {
	Records int
	// Columns holds the SHA-256 of each column, in hexadecimal.
	Columns map[string]string
}

// String returns the digest of the whole dataset, as "interop info" prints it.
func (d Digest) String() string {
	sum := sha256.Sum256([]byte(strings.Join(slices.Sorted(maps.Values(d.Columns)), "")))
	return hex.EncodeToString(sum[:])
}

// Digest is for records and examples. It widens every stored record to floats, and narrows them back
// to the canonical types. If one does not narrow exactly, the error is an [*InexactError]. An export
// whose values have changed is read all the same, so that they can be compared.
//
// Unless trace is nil, it receives the CRC-32C of every cell, to locate differences.
func (d *Dataset) Digest(trace io.Writer) (Digest, error) {
	if d.Kind == Sequences {
		return Digest{}, errors.New("expected records or examples, found sequences; `interop info` prints their digest")
	}
	hashes := make([]hash.Hash, len(d.Columns))
	for i, column := range d.Columns {
		hashes[i] = sha256.New()
		fmt.Fprintf(hashes[i], "%s\x00", column)
	}
	digest, appendCellAt := Digest{Columns: map[string]string{}}, appendExampleCell
	if d.Kind == Records {
		_, ofTrainingValues := trace.(verify.TrainingTrace)
		appendCellAt = d.recordCells(ofTrainingValues)
	}
	var cell, crcs []byte
	for _, part := range d.parts {
		loaded, err := part.read()
		if err != nil {
			return Digest{}, err
		}
		for row := range part.end - part.first {
			crcs = crcs[:0]
			for i, column := range d.Columns {
				if cell, err = appendCellAt(cell[:0], loaded, row, i); err != nil {
					return Digest{}, &InexactError{column.Name, digest.Records, err.Error()}
				}
				hashes[i].Write(cell)
				crcs = binary.LittleEndian.AppendUint32(crcs, crc32.Checksum(cell, castagnoli))
			}
			if trace != nil {
				if _, err := trace.Write(crcs); err != nil {
					return Digest{}, err
				}
			}
			digest.Records++
		}
		loaded.release()
	}
	for i, column := range d.Columns {
		digest.Columns[column.Name] = hex.EncodeToString(hashes[i].Sum(nil))
	}
	return digest, nil
}

func appendExampleCell(cell []byte, from loadedPart, row, index int) ([]byte, error) {
	vector := from.(arrowBatch).vectors[index]
	return appendValue(cell, vector.value([]byte{}, row), vector.Column), nil
}

// recordCells returns what appends the cells of records, which must be asked for in order.
func (d *Dataset) recordCells(ofTrainingValues bool) func(cell []byte, from loadedPart, row, index int) ([]byte, error) {
	rules := labelRulesOf(d.Columns, d.Encoding)
	// One record at a time keeps the floats in the processor's cache.
	var record Batch
	return func(cell []byte, from loadedPart, row, index int) ([]byte, error) {
		if index == planesColumn {
			if from.(recordPart).widen(&record, row, 1); ofTrainingValues {
				rules.apply(&record)
			}
		}
		return appendCell(cell, &record, 0, index, d.Columns[index])
	}
}
