package tensorinterop

import (
	"fmt"
	"iter"
	"slices"
)

// Loader gives shuffled, turned batches for training. The same records and options give the same
// batches as in Python, Java and C#, bit for bit.
//
// It holds one window of packed records, needs no closing, and is for one goroutine at a time.
type Loader struct {
	options LoaderOptions
	window  window
	// turns holds, for each allowed symmetry, the targets of each column that is read.
	turns map[Symmetry][]targets

	order *order
	// picks are the window's records that are still to come, and left counts those of the epoch.
	picks []int
	left  int
	last  Batch
	err   error
}

// NewLoader returns a loader at the start of epoch 0.
func NewLoader(dataset *Dataset, options LoaderOptions) (*Loader, error) {
	options, err := options.resolved(dataset)
	if err != nil {
		return nil, err
	}
	l := &Loader{options: options, turns: map[Symmetry][]targets{}}
	l.window = window{dataset: dataset, blocks: map[int]*block{}}
	for _, name := range options.Columns {
		index := slices.IndexFunc(dataset.Columns, func(c Column) bool { return c.Name == name })
		if index < coreColumns {
			return nil, fmt.Errorf("unknown extra column %q; choose from %v", name, dataset.Columns[coreColumns:])
		}
		l.window.extras = append(l.window.extras, index)
	}
	side := dataset.Columns[planesColumn].Shape[2]
	for _, symmetry := range options.Symmetries {
		l.turns[symmetry] = make([]targets, len(dataset.Columns))
		for _, index := range append([]int{planesColumn, policyColumn}, l.window.extras...) {
			l.turns[symmetry][index] = targetsOf(symmetry, dataset.Columns[index], side)
		}
	}
	l.SetEpoch(0)
	return l, nil
}

// SetEpoch goes to the start of an epoch, and clears any error.
func (l *Loader) SetEpoch(epoch int) {
	l.order = newOrder(l.window.dataset.Len(), l.options, epoch)
	l.picks, l.left, l.err = nil, l.order.share, nil
	if epoch < 0 {
		l.err = fmt.Errorf("epochs count from 0, found %d", epoch)
	}
}

// Len returns the number of batches in the current epoch.
func (l *Loader) Len() int {
	if l.order.share == 0 {
		return 0
	}
	return (l.order.share-1)/l.options.BatchSize + 1
}

// Next returns the next batch. It is false at the end of the epoch or after an error,
// which [Loader.Err] tells apart.
func (l *Loader) Next() (*Batch, bool) {
	if l.err != nil || l.left == 0 {
		return nil, false
	}
	var batch *Batch
	rows := min(l.options.BatchSize, l.left)
	for row := range rows {
		if len(l.picks) == 0 {
			blocks := l.order.nextWindow()
			if l.err = l.window.load(blocks); l.err != nil {
				return nil, false
			}
			l.picks = l.order.take(blocks)
		}
		// Only now has the file borne out the sizes that it declares.
		if batch == nil {
			batch = l.newBatch(rows)
		}
		l.place(batch, row, l.picks[0])
		l.picks = l.picks[1:]
	}
	l.left -= rows
	return batch, true
}

// Err returns the error that ended the epoch, if one did.
func (l *Loader) Err() error { return l.err }

// Epoch yields the batches of an epoch from its start. An error ends the sequence.
func (l *Loader) Epoch(epoch int) iter.Seq2[*Batch, error] {
	return func(yield func(*Batch, error) bool) {
		l.SetEpoch(epoch)
		for batch, ok := l.Next(); ok; batch, ok = l.Next() {
			if !yield(batch, nil) {
				return
			}
		}
		if l.err != nil {
			yield(nil, l.err)
		}
	}
}

func (l *Loader) newBatch(rows int) *Batch {
	columns := l.window.dataset.Columns
	batch := &Batch{
		Planes:      resized(l.last.Planes, rows*columns[planesColumn].Size()),
		Policy:      resized(l.last.Policy, rows*columns[policyColumn].Size()),
		Outcome:     make([]float32, rows),
		OutcomeMask: make([]float32, rows),
		PlanesShape: [3]int(columns[planesColumn].Shape),
		Index:       make([]int, rows),
		Symmetry:    make([]Symmetry, rows),
	}
	for _, index := range l.window.extras {
		batch.Extras = append(batch.Extras, ExtraColumn{columns[index], make([][]byte, rows)})
	}
	if l.options.ReuseBatch {
		l.last = *batch
	}
	return batch
}

func resized(floats []float32, size int) []float32 {
	if cap(floats) < size {
		return make([]float32, size)
	}
	return floats[:size]
}

// place turns and widens a record of the window into a row of the batch.
func (l *Loader) place(batch *Batch, row, record int) {
	block, at := l.window.blocks[record/blockRecords], record%blockRecords
	symmetry := l.order.symmetry(record)
	columns, turns := l.window.dataset.Columns, l.turns[symmetry]
	widen := func(index int, floats []float32, cells []byte) {
		size, width := len(turns[index]), columns[index].valueBytes()
		floats = floats[row*size:][:size]
		if l.options.ReuseBatch {
			clear(floats)
		}
		turns[index].widen(floats, cells[at*width:][:width], columns[index].DType)
	}
	widen(planesColumn, batch.Planes, block.planes)
	widen(policyColumn, batch.Policy, block.policy)
	batch.Outcome[row], batch.OutcomeMask[row] = block.outcome[at], block.mask[at]
	batch.Index[row], batch.Symmetry[row] = record, symmetry
	for i, index := range l.window.extras {
		batch.Extras[i].Rows[row] = turns[index].turn(block.extras[index][at], columns[index])
	}
}
