package tensorinterop

import (
	"cmp"
	"errors"
	"fmt"
	"math"
	"slices"
)

const (
	// WholeDataset is the window that shuffles all rows together, and keeps them between epochs.
	WholeDataset = math.MaxInt
	// NoBuckets is the Bucket that leaves sequences in their shuffled order.
	NoBuckets = -1
)

// LoaderOptions are the settings of a [Loader]. The zero value of each but BatchSize is
// Python's default.
type LoaderOptions struct {
	BatchSize int
	Seed      int64
	// InOrder turns the shuffle off.
	InOrder bool
	// Window is the number of rows shuffled together, which bounds memory. 0 is as many as fit in
	// 256 MiB, or 65,536 sequences.
	Window int
	// Sample keeps each row with this probability, afresh in each epoch. 0 is 1.
	Sample float64
	// DropLast drops each epoch's short last batch.
	DropLast bool
	// Rank, from 0, chooses one of WorldSize disjoint, equally long shares. A WorldSize of 0 is 1.
	Rank, WorldSize int
	// Columns names the extra columns of records or examples for [Batch.Extras].
	Columns []string
	// ReuseBatch lets each batch overwrite the one before, which is faster.
	ReuseBatch bool

	// Symmetries are those to draw from for each record. Nil is all that the encoding states.
	Symmetries []Symmetry
	// ColumnRoles says how extra columns of records turn, where the encoding does not or is wrong.
	ColumnRoles map[string]ColumnRole
	// Follow, for a replay buffer, has each epoch take the newest so many records when it starts.
	Follow int

	// Inputs and Targets choose some of those of examples or sequences, in any order. Nil is all.
	Inputs, Targets []string
	// Bucket is how many batches of shuffled sequences are sorted by length together. 0 is 64.
	Bucket int
}

// resolved fills in the defaults, and refuses what makes no sense for the dataset.
// Afterwards, Bucket is above 0 only if sequences are put in buckets.
func (o LoaderOptions) resolved(dataset *Dataset) (_ LoaderOptions, err error) {
	o.Window, o.Sample, o.WorldSize = cmp.Or(o.Window, defaultWindow(dataset)), cmp.Or(o.Sample, 1), cmp.Or(o.WorldSize, 1)
	switch {
	case o.BatchSize < 1 || o.Window < 1 || o.WorldSize < 1:
		return o, fmt.Errorf("BatchSize, Window and WorldSize must be positive, not %d, %d and %d",
			o.BatchSize, o.Window, o.WorldSize)
	case !(o.Sample > 0 && o.Sample <= 1):
		return o, fmt.Errorf("Sample must be above 0 and at most 1, not %v", o.Sample)
	case o.Rank < 0 || o.Rank >= o.WorldSize:
		return o, fmt.Errorf("Rank must be from 0 to %d, not %d", o.WorldSize-1, o.Rank)
	case o.Follow < 0 || o.Bucket < NoBuckets:
		return o, fmt.Errorf("Follow must be 0 or more, and so must Bucket unless it is NoBuckets; found %d and %d", o.Follow, o.Bucket)
	}
	if err := o.checkSuits(dataset); err != nil {
		return o, err
	}
	if o.Bucket = cmp.Or(o.Bucket, 64); dataset.Kind != Sequences || o.InOrder {
		o.Bucket = NoBuckets
	}
	if dataset.Kind != Records {
		o.Symmetries = []Symmetry{Identity}
		return o, nil
	}
	o.Symmetries, err = allowedSymmetries(dataset, o.Symmetries)
	return o, err
}

func (o LoaderOptions) checkSuits(dataset *Dataset) error {
	turns := slices.ContainsFunc(o.Symmetries, func(s Symmetry) bool { return s != Identity })
	switch kind := dataset.Kind; {
	case o.Follow > 0 && dataset.buffer == nil:
		return errors.New("Follow needs a replay buffer; open a folder that AppendToBuffer has written")
	case kind != Records && (turns || len(o.ColumnRoles) > 0):
		return fmt.Errorf("Symmetries and ColumnRoles are for records, and these are %s", kind)
	case kind == Records && (o.Inputs != nil || o.Targets != nil):
		return errors.New("Inputs and Targets are for examples and sequences, and these are records; see Columns")
	case kind != Sequences && o.Bucket > 0:
		return fmt.Errorf("Bucket is for sequences, and these are %s", kind)
	}
	return nil
}

func defaultWindow(dataset *Dataset) int {
	if dataset.Kind == Sequences {
		return 65_536
	}
	const windowBytes, overhead = 1 << 28, 32
	rowBytes, indices := overhead, indicesOf(dataset.Columns)
	for _, name := range slices.Concat(dataset.Roles.Inputs, dataset.Roles.Targets) {
		rowBytes += dataset.Columns[indices[name]].valueBytes()
	}
	return (windowBytes-1)/rowBytes + 1
}

// windowBlocks is 1 without a shuffle, whose order no window changes.
func (o LoaderOptions) windowBlocks() int {
	if o.InOrder {
		return 1
	}
	return (min(o.Window, maxRecords)-1)/blockRecords + 1
}
