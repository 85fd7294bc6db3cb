package tensorinterop

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
)

// write is an entry of an index, or the end of one.
type write struct {
	entry
	// segment is the path of the file that holds it.
	segment string
	// skipped counts the rows that are cut from its start. Its row and rows are those of the rest.
	skipped uint32
}

// writes are in the order of their records.
type writes []write

// listWrites reads the indexes of a buffer, which others may be merging meanwhile.
func listWrites(folder string) (found writes, err error) {
	seen := map[string]bool{}
	for listings, vanished := 0, false; listings < 2 || vanished; listings++ {
		files, err := os.ReadDir(folder)
		if err != nil {
			return nil, err
		}
		vanished = false
		for _, file := range files {
			name := file.Name()
			if seen[name] || name[0] == '.' || name == markerName {
				continue
			}
			seen[name] = true
			if stem, ok := strings.CutSuffix(filepath.Join(folder, name), indexSuffix); ok {
				listed, err := readIndex(stem)
				if err != nil && !errors.Is(err, fs.ErrNotExist) {
					return nil, err
				}
				found, vanished = append(found, listed...), vanished || err != nil
			} else if stem, ok := strings.CutSuffix(stem, fileSuffix); ok && !exists(stem+indexSuffix) && exists(stem+fileSuffix) {
				return nil, fmt.Errorf("%s%s: it lies in a replay buffer, but is no part of it; move it out, and append its records",
					stem, fileSuffix)
			}
		}
	}
	slices.SortStableFunc(found, func(a, b write) int { return a.compare(b.time, b.writer) })
	return slices.CompactFunc(found, func(a, b write) bool { return a.compare(b.time, b.writer) == 0 }), nil
}

func exists(path string) bool {
	_, err := os.Stat(path)
	return err == nil
}

func readIndex(stem string) (found writes, err error) {
	file, _, err := openRegular(stem + indexSuffix)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	index, err := io.ReadAll(file)
	if err != nil {
		return nil, err
	}
	segment := stem + streamSuffix
	info, err := os.Stat(segment)
	if errors.Is(err, fs.ErrNotExist) {
		segment = stem + fileSuffix
		info, err = os.Stat(segment)
	}
	if err != nil {
		return nil, err
	}
	entries, err := parseIndex(filepath.Base(stem), index, info.Size())
	for _, entry := range entries {
		found = append(found, write{entry: entry, segment: segment})
	}
	return found, withName(file.Name(), err)
}

func (e entry) compare(time, writer uint64) int {
	return cmp.Or(cmp.Compare(e.time, time), cmp.Compare(e.writer, writer))
}

func (w writes) records() (count int64) {
	for _, each := range w {
		count += int64(each.rows)
	}
	return count
}

// newest returns a copy of those that hold the last count records.
func (w writes) newest(count int) writes {
	first, held := len(w), int64(0)
	for ; first > 0 && held < int64(count); first-- {
		held += int64(w[first-1].rows)
	}
	kept := slices.Clone(w[first:])
	if held > int64(count) {
		kept[0].skip(uint32(held - int64(count)))
	}
	return kept
}

func (w *write) skip(rows uint32) { w.skipped, w.row, w.rows = w.skipped+rows, w.row+rows, w.rows-rows }

// widestPlanes returns a type that holds the planes of every write, and those of this type.
func (w writes) widestPlanes(dtype DType) DType {
	widest := uint32(slices.Index(planeTypes, dtype))
	for _, each := range w {
		widest = max(widest, each.planes)
	}
	return planeTypes[widest]
}

// runs joins the writes that follow each other in one stored batch.
func (w writes) runs() (runs writes) {
	for _, next := range w {
		if last := len(runs) - 1; last >= 0 && runs[last].segment == next.segment &&
			runs[last].position == next.position && runs[last].row+runs[last].rows == next.row {
			runs[last].rows += next.rows
		} else {
			runs = append(runs, next)
		}
	}
	return runs
}
