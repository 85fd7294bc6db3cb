package tensorinterop

import (
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"reflect"
	"regexp"
	"slices"
	"strings"
	"sync/atomic"
)

const encodingKey = "interop.encoding"

// OpenArrow opens canonical records: an Arrow file, or a folder of shards.
// Stored checksums are compared the first time that each Arrow batch is read.
func OpenArrow(path string) (*Dataset, error) {
	shards, err := listShards(path)
	if err != nil {
		return nil, err
	}
	dataset := &Dataset{}
	var first layout
	for i, shard := range shards {
		file, err := openArrowFile(shard)
		if err != nil {
			return nil, err
		}
		found, err := layoutOf(file)
		if i == 0 {
			first = found
		} else if err == nil && !reflect.DeepEqual(found, first) {
			err = fmt.Errorf("expected %v as in the first shard, found %v", first, found)
		}
		if err != nil {
			return nil, withName(shard, err)
		}
		file.releaseReader()
		dataset.addShard(file, first.columns)
		if err := checkLimit("records", dataset.Len(), maxRecords); err != nil {
			return nil, withName(path, err)
		}
	}
	dataset.Columns, dataset.Encoding = first.columns, first.encoding
	return dataset, nil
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
	keys := make(map[string]string, len(shards))
	for _, shard := range shards {
		keys[shard] = digits.ReplaceAllStringFunc(filepath.Base(shard), func(n string) string { return fmt.Sprintf("%020s", n) })
	}
	slices.SortStableFunc(shards, func(a, b string) int { return strings.Compare(keys[a], keys[b]) })
	return shards, nil
}

// layout is what all the shards of a dataset share.
type layout struct {
	encoding Encoding
	columns  []Column
}

func layoutOf(file *arrowFile) (found layout, err error) {
	if err := file.checkKind("records"); err != nil {
		return found, err
	}
	if err := json.Unmarshal([]byte(file.metadata(encodingKey)), &found.encoding); err != nil {
		return found, fmt.Errorf("reading its encoding: %w", err)
	}
	if found.columns, err = describe(file.schema); err != nil {
		return found, err
	}
	if err := checkCanonical(found.columns); err != nil {
		return found, err
	}
	found.encoding = found.encoding.asRead(found.columns)
	return found, nil
}

func (d *Dataset) addShard(file *arrowFile, columns []Column) {
	checked := make([]atomic.Bool, len(file.extents))
	for i, at := range file.extents {
		d.addPart(at.rows, func() (loadedPart, error) {
			stored, err := readVectors(file, i, columns)
			if err != nil {
				return nil, err
			}
			if d.SkipChecksums || checked[i].Load() {
				return stored, nil
			}
			if row := stored.firstChanged(); row >= 0 {
				return nil, file.changed("record", i, row)
			}
			checked[i].Store(true)
			return stored, nil
		})
	}
}
