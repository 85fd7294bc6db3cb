package tensorinterop

import (
	"encoding/binary"
	"fmt"
	"hash/crc32"
	"os"
)

// exportChecksums is the file beside an export that has the CRC-32C of every cell. Unlike the
// zips' own CRCs, it notices a changed side column, and a sound file in another's place.
type exportChecksums struct{ unchangedFile }

// findExportChecksums returns nil if the export has none.
func findExportChecksums(folder string) (*exportChecksums, error) {
	path := folder + ".checksums"
	identity, err := os.Stat(path)
	if os.IsNotExist(err) {
		return nil, nil
	}
	return &exportChecksums{unchangedFile{path, identity}}, err
}

func (c *exportChecksums) compare(batch *exportedBatch) error {
	recordBytes := crc32.Size * len(batch.columns)
	stored := make([]byte, batch.rows*recordBytes)
	if _, err := c.ReadAt(stored, int64(batch.first)*int64(recordBytes)); err != nil {
		return fmt.Errorf("%s: reading the checksums from record %d on: %w", c.path, batch.first, err)
	}
	var record Batch
	var cell []byte
	for row := range batch.rows {
		batch.widen(&record, row, 1)
		for i, column := range batch.columns {
			var err error
			cell, err = appendCell(cell[:0], &record, 0, i, column)
			if err != nil || crc32.Checksum(cell, castagnoli) != binary.LittleEndian.Uint32(stored) {
				return fmt.Errorf("%s: %s of record %d: %w; export it again", c.path, column.Name, batch.first+row, ErrChecksum)
			}
			stored = stored[crc32.Size:]
		}
	}
	return nil
}
