package tensorinterop

import (
	"fmt"
	"iter"
)

// Dataset is a set of records, examples or sequences on disk. It can be read many times, by several
// goroutines at once, and needs no closing. It keeps no file open, but for a replay buffer's large ones.
type Dataset struct {
	Kind Kind
	// Columns of records are planes, policy and outcome, then any extra ones. Those of sequences are
	// their streams and stored masks, each with the shape of one step.
	Columns []Column
	Roles   Roles
	// Encoding is that of records.
	Encoding Encoding
	// SkipChecksums is for files that were edited on purpose.
	SkipChecksums bool

	parts []part
	// streams is set for sequences, and buffer for a replay buffer.
	streams sequenceLayout
	buffer  *buffer
}

// part is the records from first up to end, which are stored together: an Arrow batch,
// or a file of an export.
type part struct {
	first, end int
	read       func() (loadedPart, error)
}

// load is read, but refuses records that have changed.
func (p part) load() (loadedPart, error) {
	loaded, err := p.read()
	if err != nil {
		return nil, err
	}
	return loaded, loaded.checkUnchanged()
}

type loadedPart interface {
	// checkUnchanged compares any checksums that reading has not.
	checkUnchanged() error
	release()
}

// recordPart is any loadedPart of records. One of examples is an arrowBatch, and one of sequences
// a *sequencePart.
type recordPart interface {
	loadedPart
	// batchRows is how many records [Dataset.Batches] yields at once.
	batchRows() int
	// widen puts some of the records, as they are stored, in a batch whose memory it uses again.
	widen(into *Batch, first, rows int)
	// extra returns some rows of the column at index.
	extra(index, first, rows int) ExtraColumn
	// pack appends the planes, policy, outcome and masks of some of the records to a block.
	pack(into *block, first, rows int) error
}

func (d *Dataset) addPart(rows int, read func() (loadedPart, error)) {
	if rows > 0 {
		d.parts = append(d.parts, part{d.Len(), d.Len() + rows, read})
	}
}

// Len returns the number of rows.
func (d *Dataset) Len() int {
	if len(d.parts) == 0 {
		return 0
	}
	return d.parts[len(d.parts)-1].end
}

// Batches yields the records in order, with the training values that a [Loader] gives. A [Writer]
// that is handed such a batch stores what the dataset does. An error ends the sequence.
func (d *Dataset) Batches() iter.Seq2[*Batch, error] {
	return func(yield func(*Batch, error) bool) {
		for batch, err := range d.StoredBatches() {
			if err == nil {
				labelRulesOf(d.Columns, d.Encoding).applyReversibly(batch)
			}
			if !yield(batch, err) {
				return
			}
		}
	}
}

// StoredBatches is [Dataset.Batches] for editing or filtering records, and not for training.
// The policy and the outcome keep their bits: Lc0's marks, NaNs, and values whose weight is 0.
func (d *Dataset) StoredBatches() iter.Seq2[*Batch, error] {
	return func(yield func(*Batch, error) bool) {
		if d.Kind != Records {
			yield(nil, fmt.Errorf("expected records, found %s; read those with a Loader, which can go InOrder", d.Kind))
			return
		}
		for _, part := range d.parts {
			stored, err := part.load()
			if err != nil {
				yield(nil, err)
				return
			}
			loaded := stored.(recordPart)
			for first, total := 0, part.end-part.first; first < total; first += loaded.batchRows() {
				batch := &Batch{}
				if loaded.widen(batch, first, min(loaded.batchRows(), total-first)); !yield(batch, nil) {
					loaded.release()
					return
				}
			}
			loaded.release()
		}
	}
}
