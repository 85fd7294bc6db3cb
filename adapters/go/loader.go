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
	options   LoaderOptions
	window    window
	assembler *assembler

	epoch int
	// used is true once the epoch has given a batch or ended, and ended once Next has said so.
	used, ended bool
	order       *order
	// windowLeft are the window's records that are still to come, and epochLeft counts those of the epoch.
	windowLeft []int
	epochLeft  int
	err        error
}

// NewLoader returns a loader at the start of epoch 0.
func NewLoader(dataset *Dataset, options LoaderOptions) (*Loader, error) {
	options, err := options.resolved(dataset)
	if err != nil {
		return nil, err
	}
	var extras []int
	for _, name := range options.Columns {
		index := slices.IndexFunc(dataset.Columns, func(c Column) bool { return c.Name == name })
		if index < coreColumns {
			return nil, fmt.Errorf("unknown extra column %q; choose from %v", name, dataset.Columns[coreColumns:])
		}
		extras = append(extras, index)
	}
	l := &Loader{
		options: options,
		window:  window{dataset: dataset, rules: labelRulesOf(dataset.Columns, dataset.Encoding), extras: extras, blocks: map[int]*block{}},
	}
	l.SetEpoch(0)
	return l, nil
}

// SetEpoch goes to the start of an epoch, and clears any error.
func (l *Loader) SetEpoch(epoch int) {
	l.order = newOrder(l.window.dataset.Len(), l.options, epoch)
	l.epoch, l.used, l.ended = epoch, false, false
	l.windowLeft, l.epochLeft, l.err = nil, l.order.share, nil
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

// Next returns the next batch. It is false once at the end of each epoch, and then goes on with the
// next. After an error, which [Loader.Err] returns, it stays false.
func (l *Loader) Next() (*Batch, bool) {
	if l.ended {
		l.SetEpoch(l.epoch + 1)
	}
	if l.err != nil {
		return nil, false
	}
	if l.epochLeft == 0 {
		l.used, l.ended = true, true
		return nil, false
	}
	var batch *Batch
	rows := min(l.options.BatchSize, l.epochLeft)
	for row := range rows {
		if len(l.windowLeft) == 0 {
			blocks := l.order.nextWindow()
			if l.err = l.window.load(blocks); l.err != nil {
				return nil, false
			}
			l.windowLeft = l.order.take(blocks)
		}
		// Only now has the file borne out the sizes that it declares.
		if l.assembler == nil {
			l.assembler = newAssembler(l.window.dataset.Columns, l.window.extras, l.window.rules, l.options)
		}
		if batch == nil {
			batch = l.assembler.newBatch(rows)
		}
		record := l.windowLeft[0]
		if l.windowLeft = l.windowLeft[1:]; len(l.windowLeft) > 0 {
			l.assembler.prefetchRecord(l.window.find(l.windowLeft[0]))
		}
		batch.Index[row], batch.Symmetry[row] = record, l.order.symmetry(record)
		l.assembler.place(batch, row, l.window.find(record))
	}
	l.epochLeft, l.used = l.epochLeft-rows, true
	return batch, true
}

// Err returns the error that ended the epoch, if one did.
func (l *Loader) Err() error { return l.err }

// Batches yields the batches of one epoch. Each new loop gets the next epoch, even if the one before
// was broken off, unless [Loader.SetEpoch] has chosen one since. An error ends the sequence.
func (l *Loader) Batches() iter.Seq2[*Batch, error] {
	return func(yield func(*Batch, error) bool) {
		if l.used {
			l.SetEpoch(l.epoch + 1)
		}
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

// Epoch is [Loader.Batches] for the epoch of this number, from its start.
func (l *Loader) Epoch(epoch int) iter.Seq2[*Batch, error] {
	return func(yield func(*Batch, error) bool) {
		l.SetEpoch(epoch)
		l.Batches()(yield)
	}
}
