package tensorinterop

import (
	"crypto/sha256"
	"encoding/binary"
	"encoding/hex"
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

// Digest widens every stored record to floats, and narrows them back to the canonical types.
// If one does not narrow exactly, the error is an [*InexactError]. An export whose values have
// changed is read all the same, so that they can be compared.
//
// Unless trace is nil, it receives the CRC-32C of every cell, to locate differences.
func (d *Dataset) Digest(trace io.Writer) (Digest, error) {
	hashes := make([]hash.Hash, len(d.Columns))
	for i, column := range d.Columns {
		hashes[i] = sha256.New()
		fmt.Fprintf(hashes[i], "%s\x00", column)
	}
	digest := Digest{Columns: map[string]string{}}
	_, ofTrainingValues := trace.(verify.TrainingTrace)
	rules := labelRulesOf(d.Columns, d.Encoding)
	var cell, crcs []byte
	// One record at a time keeps the floats in the processor's cache.
	var record Batch
	for _, part := range d.parts {
		loaded, err := part.read()
		if err != nil {
			return Digest{}, err
		}
		for row := range part.end - part.first {
			loaded.widen(&record, row, 1)
			if ofTrainingValues {
				rules.apply(&record)
			}
			crcs = crcs[:0]
			for i, column := range d.Columns {
				if cell, err = appendCell(cell[:0], &record, 0, i, column); err != nil {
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
