package tensorinterop

import (
	"fmt"
	"sync"
	"sync/atomic"
)

// export is a gotch export of records.
type export struct {
	manifest
	side func() (*arrowFile, error)
	// checksums is nil if the export has none, and compared says which batches have passed them.
	checksums *exportChecksums
	compared  []atomic.Bool
}

// OpenExport opens a gotch export of records, to read it in the order of its manifest and with its
// extra columns. To train on one, gotch's own ts.ReadNpz is enough.
func OpenExport(folder string) (*Dataset, error) {
	e := &export{}
	if err := e.read(folder, Records); err != nil {
		return nil, err
	}
	e.side = sync.OnceValues(func() (*arrowFile, error) { return openArrowFile(e.folder + ".extras.arrow") })
	found, err := layoutOfRecords(e.columns(false), e.Encoding)
	if err != nil {
		return nil, withName(e.folder+manifestSuffix, err)
	}
	dataset := found.emptyDataset()
	if e.checksums, err = findExportChecksums(e.folder); err != nil {
		return nil, err
	}
	e.compared = make([]atomic.Bool, len(e.Batches))
	for i, listed := range e.Batches {
		first := dataset.Len()
		dataset.addPart(listed.Records, func() (loadedPart, error) { return e.load(i, first, dataset.SkipChecksums) })
	}
	return dataset, nil
}

func (e *export) columns(onlySide bool) []Column {
	var columns []Column
	for _, entry := range e.Columns {
		if entry.Side || !onlySide {
			columns = append(columns, entry.Column)
		}
	}
	return columns
}

func (e *export) load(index, first int, skipChecksums bool) (loadedPart, error) {
	side, err := e.readSide(index)
	if err != nil {
		return nil, err
	}
	loaded := &exportedBatch{columns: e.columns(false), first: first, rows: e.Batches[index].Records}
	damage, err := withNpz(e.path(index), func(archive *npz) error {
		err := loaded.read(archive, side)
		// A mask is optional, so only this notices one whose name is damaged.
		archive.expectOnly(archive.namesRead)
		return err
	})
	if err != nil {
		return nil, err
	}
	loaded.compareChecksums = func() error {
		switch {
		case skipChecksums:
			return nil
		case damage != nil || e.checksums == nil || e.compared[index].Load():
			return damage
		}
		err := e.checksums.compare(loaded)
		e.compared[index].Store(err == nil)
		return err
	}
	return loaded, nil
}

// readSide reads one batch of the columns that npz has no room for.
func (e *export) readSide(index int) (map[string]ExtraColumn, error) {
	columns, rows := e.columns(true), e.Batches[index].Records
	if len(columns) == 0 {
		return nil, nil
	}
	file, err := e.side()
	if err != nil {
		return nil, err
	}
	found, err := describe(file.schema)
	if err != nil || fmt.Sprint(found) != fmt.Sprint(columns) || index >= len(file.extents) || file.extents[index].rows != rows {
		return nil, fmt.Errorf("%s: it does not match the manifest", file.path)
	}
	stored, err := readVectors(file, index, columns)
	if err != nil {
		return nil, err
	}
	defer stored.release()
	extras := map[string]ExtraColumn{}
	for _, vector := range stored.vectors {
		extras[vector.Name] = vector.extra(0, rows)
	}
	return extras, nil
}
