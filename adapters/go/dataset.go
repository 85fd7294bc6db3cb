package tensorinterop

import (
	"fmt"
	"iter"
)

// Dataset is a set of records on disk. It keeps no file open, and can be read many times.
type Dataset struct {
	// Columns are planes, policy and outcome, then any extra ones.
	Columns []Column
	// read calls yield with each batch, until that returns false.
	read func(yield func(*Batch) bool) error
}

// Batches yields the records in order. An error ends the sequence.
func (d *Dataset) Batches() iter.Seq2[*Batch, error] {
	return func(yield func(*Batch, error) bool) {
		if err := d.read(func(batch *Batch) bool { return yield(batch, nil) }); err != nil {
			yield(nil, err)
		}
	}
}

// Batch holds consecutive records as a network takes them: flat, row-major floats
// that the caller owns.
type Batch struct {
	Planes []float32
	Policy []float32
	// Outcome is 0 where it is unknown.
	Outcome []float32
	// OutcomeMask is 1 where the outcome is known, and otherwise 0.
	OutcomeMask []float32
	Extras      []ExtraColumn
}

// Len returns the number of records.
func (b *Batch) Len() int { return len(b.Outcome) }

// ExtraColumn is one batch of a column other than planes, policy and outcome.
type ExtraColumn struct {
	Column
	// Rows holds each record's value, or nil if it is null. Numbers are little-endian,
	// booleans are bits with the lowest first, and strings are UTF-8.
	Rows [][]byte
}

// InexactError reports a value that its column's canonical type cannot hold,
// which means that it has been changed.
type InexactError struct {
	Column string `json:"column"`
	// Record is the index of the record in its dataset, from 0.
	Record  int `json:"record"`
	problem string
}

func (e *InexactError) Error() string {
	return fmt.Sprintf("%s of record %d: %s", e.Column, e.Record, e.problem)
}
