package tensorinterop

import (
	"errors"
	"fmt"
	"io/fs"
	"path/filepath"
)

// buffer is some of a replay buffer's writes, with a hold on the segments that they lie in.
type buffer struct {
	folder   string
	layout   layout
	writes   writes
	segments map[string]*segment
}

func readMarker(folder string) (layout, error) {
	file, err := openArrowFile(filepath.Join(folder, markerName))
	if err != nil {
		return layout{}, err
	}
	found, err := layoutOf(file.schema, bufferKind)
	return found, withName(file.path, err)
}

// openBuffer opens the writes that pick chooses from all that the buffer has now.
func openBuffer(folder string, pick func(all writes) writes) (*Dataset, error) {
	folder, err := filepath.Abs(folder)
	if err != nil {
		return nil, err
	}
	for {
		marked, err := readMarker(folder)
		if err != nil {
			return nil, err
		}
		all, err := listWrites(folder)
		if err == nil {
			err = withName(folder, checkLimit("records", all.records(), maxRecords))
		}
		if err != nil {
			return nil, err
		}
		layout := marked.withPlanes(all.widestPlanes(marked.columns[planesColumn].DType))
		b := &buffer{folder, layout, pick(all), map[string]*segment{}}
		if err = b.holdSegments(); err == nil {
			return b.dataset(), nil
		}
		// A segment that has vanished was merged or retired since the listing.
		if b.close(); !errors.Is(err, fs.ErrNotExist) {
			return nil, err
		}
	}
}

func (b *buffer) holdSegments() error {
	for _, write := range b.writes {
		if b.segments[write.segment] == nil {
			held, err := holdSegment(write.segment, b.layout)
			if err != nil {
				return err
			}
			b.segments[write.segment] = held
		}
	}
	return nil
}

// close does now what the garbage collector would do later. The buffer may be nil.
func (b *buffer) close() {
	if b != nil {
		for _, segment := range b.segments {
			segment.close()
		}
	}
}

func (b *buffer) dataset() *Dataset {
	dataset := b.layout.emptyDataset()
	dataset.buffer = b
	for _, run := range b.writes.runs() {
		segment := b.segments[run.segment]
		dataset.addPart(int(run.rows), func() (loadedPart, error) { return segment.read(run.entry, dataset.SkipChecksums) })
	}
	return dataset
}

// Newest returns the last count records of a replay buffer by when they were written, or all if it
// had fewer when it was opened.
func (d *Dataset) Newest(count int) (*Dataset, error) {
	if d.buffer == nil {
		return nil, errors.New("only a replay buffer knows when its records were written; open a folder that AppendToBuffer has written")
	}
	if count < 0 {
		return nil, fmt.Errorf("expected a count of 0 or more, found %d", count)
	}
	kept := &buffer{d.buffer.folder, d.buffer.layout, d.buffer.writes.newest(count), map[string]*segment{}}
	for _, write := range kept.writes {
		kept.segments[write.segment] = d.buffer.segments[write.segment]
	}
	newest := kept.dataset()
	newest.Encoding, newest.SkipChecksums = d.Encoding, d.SkipChecksums
	return newest, nil
}
