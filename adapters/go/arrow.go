package tensorinterop

import (
	"fmt"
	"os"
	"path/filepath"
	"reflect"
	"regexp"
	"slices"
	"strings"
	"sync/atomic"
)

// OpenArrow opens canonical records, examples or sequences: an Arrow file, a folder of shards, or a
// replay buffer as it is now. Stored checksums are compared the first time that rows are read.
func OpenArrow(path string) (*Dataset, error) {
	if exists(filepath.Join(path, markerName)) {
		return openBuffer(path, func(all writes) writes { return all })
	}
	shards, err := listShards(path)
	if err != nil {
		return nil, err
	}
	return openShards(path, shards, Records, Examples, Sequences)
}

func openShards(path string, shards []string, kinds ...Kind) (dataset *Dataset, err error) {
	var first layout
	for i, shard := range shards {
		file, err := openArrowFile(shard)
		if err != nil {
			return nil, err
		}
		found, err := layoutOf(file.schema, kinds...)
		if i == 0 {
			first, dataset = found, found.emptyDataset()
		} else if err == nil && !reflect.DeepEqual(found, first) {
			err = fmt.Errorf("expected %v as in the first shard, found %v", first, found)
		}
		if err != nil {
			return nil, withName(shard, err)
		}
		file.releaseReader()
		dataset.addShard(file, first)
		if err := checkLimit("records", dataset.Len(), maxRecords); err != nil {
			return nil, withName(path, err)
		}
	}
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
		if name := entry.Name(); filepath.Ext(name) == fileSuffix && name[0] != '.' {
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

func (d *Dataset) addShard(file *arrowFile, of layout) {
	checked := make([]atomic.Bool, len(file.extents))
	for i, at := range file.extents {
		d.addPart(at.rows, func() (loadedPart, error) {
			if of.kind == Sequences {
				return readSequencePart(file, i, of.streams, d.SkipChecksums)
			}
			stored, err := readVectors(file, i, of.columns)
			if err != nil {
				return nil, err
			}
			if d.SkipChecksums || checked[i].Load() {
				return stored, nil
			}
			if row := stored.firstChanged(); row >= 0 {
				return nil, changedError(file.path, of.kind, at.first+row)
			}
			checked[i].Store(true)
			return stored, nil
		})
	}
}
