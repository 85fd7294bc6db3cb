package tensorinterop

import (
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/ipc"
)

const batchRows = 256

// OpenArrow opens canonical records: an Arrow file, or a folder of shards.
func OpenArrow(path string) (*Dataset, error) {
	shards, err := listShards(path)
	if err != nil {
		return nil, err
	}
	var first layout
	for i, shard := range shards {
		err := withArrowFile(shard, func(file *ipc.FileReader) error {
			found, err := layoutOf(file.Schema())
			if i == 0 {
				first = found
			} else if err == nil && fmt.Sprint(found) != fmt.Sprint(first) {
				return fmt.Errorf("expected %v as in the first shard, found %v", first, found)
			}
			return err
		})
		if err != nil {
			return nil, err
		}
	}
	read := func(yield func(*Batch) bool) error {
		for _, shard := range shards {
			var more bool
			err := withArrowFile(shard, func(file *ipc.FileReader) (err error) {
				more, err = readShard(file, first.Columns, yield)
				return err
			})
			if err != nil || !more {
				return err
			}
		}
		return nil
	}
	return &Dataset{first.Columns, read}, nil
}

var digits = regexp.MustCompile("[0-9]+")

func listShards(path string) ([]string, error) {
	if info, err := os.Stat(path); err != nil || !info.IsDir() {
		return []string{path}, err
	}
	entries, err := os.ReadDir(path)
	if err != nil {
		return nil, err
	}
	var shards []string
	for _, entry := range entries {
		if name := entry.Name(); filepath.Ext(name) == ".arrow" && name[0] != '.' {
			shards = append(shards, filepath.Join(path, name))
		}
	}
	if len(shards) == 0 {
		return nil, fmt.Errorf("%s: found no .arrow file in it", path)
	}
	padded := func(name string) string {
		return digits.ReplaceAllStringFunc(name, func(n string) string { return fmt.Sprintf("%020s", n) })
	}
	slices.SortFunc(shards, func(a, b string) int { return strings.Compare(padded(a), padded(b)) })
	return shards, nil
}

// withArrowFile keeps the file open while use runs, and puts its name before any error.
func withArrowFile(path string, use func(*ipc.FileReader) error) error {
	file, err := os.Open(path)
	if err != nil {
		return err
	}
	defer file.Close()
	reader, err := ipc.NewFileReader(file)
	if err == nil {
		defer reader.Close()
		err = use(reader)
	}
	if err != nil {
		return fmt.Errorf("%s: %w", path, err)
	}
	return nil
}

// layout is what all the shards of a dataset share.
type layout struct {
	Encoding struct{ Name string }
	Columns  []Column
}

func layoutOf(schema *arrow.Schema) (found layout, err error) {
	metadata := schema.Metadata().ToMap()
	if kind, version := metadata["interop.kind"], metadata["interop.version"]; kind != "records" || version != "1" {
		return found, fmt.Errorf("expected records version 1, found %q version %q", kind, version)
	}
	if err := json.Unmarshal([]byte(metadata["interop.encoding"]), &found.Encoding); err != nil {
		return found, fmt.Errorf("reading its encoding: %w", err)
	}
	if found.Columns, err = describe(schema); err != nil {
		return found, err
	}
	return found, checkCanonical(found.Columns)
}

func readShard(file *ipc.FileReader, columns []Column, yield func(*Batch) bool) (more bool, err error) {
	for i := range file.NumRecords() {
		stored, err := readVectors(file, i, columns)
		if err != nil {
			return false, err
		}
		for first, rows := 0, stored[planesColumn].rows.Len(); first < rows; first += batchRows {
			if !yield(copyBatch(stored, first, min(batchRows, rows-first))) {
				return false, nil
			}
		}
	}
	return true, nil
}

func copyBatch(stored []vector, first, rows int) *Batch {
	batch := &Batch{
		Planes:      stored[planesColumn].floats(first, rows),
		Policy:      stored[policyColumn].floats(first, rows),
		Outcome:     stored[outcomeColumn].floats(first, rows),
		OutcomeMask: make([]float32, rows),
	}
	for row := range rows {
		if stored[outcomeColumn].rows.IsNull(first + row) {
			batch.Outcome[row] = 0
		} else {
			batch.OutcomeMask[row] = 1
		}
	}
	for _, extra := range stored[coreColumns:] {
		batch.Extras = append(batch.Extras, extra.extra(first, rows))
	}
	return batch
}
