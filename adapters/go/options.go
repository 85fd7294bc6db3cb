package tensorinterop

import (
	"cmp"
	"fmt"
	"math"
)

// WholeDataset is the window that shuffles all records together, and keeps them between epochs.
const WholeDataset = math.MaxInt

// LoaderOptions are the settings of a [Loader]. The zero value of each but BatchSize is
// Python's default.
type LoaderOptions struct {
	BatchSize int
	Seed      int64
	// InOrder turns the shuffle off.
	InOrder bool
	// Symmetries are those to draw from. Nil is all eight if the encoding says that they hold,
	// and otherwise none.
	Symmetries []Symmetry
	// Window is the number of records shuffled together, which bounds memory. 0 is 65,536.
	Window int
	// Sample keeps each record with this probability, afresh in each epoch. 0 is 1.
	Sample float64
	// DropLast drops each epoch's short last batch.
	DropLast bool
	// Rank, from 0, chooses one of WorldSize disjoint, equally long shares. A WorldSize of 0 is 1.
	Rank, WorldSize int
	// Columns names the extra columns for [Batch.Extras]. One whose shape ends in the policy's or
	// the board's is turned with them.
	Columns []string
	// ReuseBatch lets each batch overwrite the one before, which is faster.
	ReuseBatch bool
}

// resolved fills in the defaults, and refuses what makes no sense for the dataset.
func (o LoaderOptions) resolved(dataset *Dataset) (_ LoaderOptions, err error) {
	o.Window, o.Sample, o.WorldSize = cmp.Or(o.Window, 65_536), cmp.Or(o.Sample, 1), cmp.Or(o.WorldSize, 1)
	switch {
	case o.BatchSize < 1 || o.Window < 1 || o.WorldSize < 1:
		return o, fmt.Errorf("BatchSize, Window and WorldSize must be positive, not %d, %d and %d",
			o.BatchSize, o.Window, o.WorldSize)
	case !(o.Sample > 0 && o.Sample <= 1):
		return o, fmt.Errorf("Sample must be above 0 and at most 1, not %v", o.Sample)
	case o.Rank < 0 || o.Rank >= o.WorldSize:
		return o, fmt.Errorf("Rank must be from 0 to %d, not %d", o.WorldSize-1, o.Rank)
	}
	o.Symmetries, err = allowedSymmetries(dataset, o.Symmetries)
	return o, err
}
