package tensorinterop

import (
	"fmt"
	"iter"
)

// Loader gives shuffled batches for training: of records, which it also turns, of examples, or of
// sequences. The same data and options give the same batches as in Python, Java and C#, bit for bit.
//
// It holds one window of packed rows, needs no closing, and is for one goroutine at a time.
type Loader struct {
	options LoaderOptions
	// hasDefaultWindow is true if the caller chose none, so that a saved state may.
	hasDefaultWindow bool
	window           window
	// follower is nil unless the loader follows a buffer.
	follower *follower

	epoch int
	// taken counts the epoch's batches, with those from before it was resumed.
	taken int
	// resumed is true if the position is a saved one, and resumedView is that state's view.
	resumed     bool
	resumedView *View
	// used is true once the epoch has given a batch or ended, and ended once Next has said so.
	used, ended bool
	order       *order
	// windowLeft are the window's rows that are still to come.
	windowLeft []int
	err        error
}

// NewLoader returns a loader at the start of epoch 0.
func NewLoader(dataset *Dataset, options LoaderOptions) (_ *Loader, err error) {
	l := &Loader{hasDefaultWindow: options.Window == 0, window: window{dataset: dataset, blocks: map[int]*block{}}}
	if l.options, err = options.resolved(dataset); err != nil {
		return nil, err
	}
	if l.window.feed, err = newFeed(dataset, l.options); err != nil {
		return nil, err
	}
	if options.Follow > 0 {
		l.follower = newFollower(dataset, l.options)
		l.window.dataset = l.follower.layout.emptyDataset()
	}
	return l, nil
}

// SetEpoch goes to the start of an epoch, and clears any error. Right after [Loader.Resume], it
// leaves the loader within the epoch that is being resumed.
func (l *Loader) SetEpoch(epoch int) {
	if l.used || !l.resumed || epoch != l.epoch {
		l.taken, l.resumed, l.resumedView = 0, false, nil
	}
	l.epoch, l.used, l.ended, l.err = epoch, false, false, nil
}

// plan lays out the epoch from the loader's position on.
func (l *Loader) plan() error {
	if l.epoch < 0 {
		return fmt.Errorf("epochs count from 0, found %d", l.epoch)
	}
	if l.follower != nil {
		if err := l.follower.refresh(&l.window, l.resumedView); err != nil {
			return err
		}
	}
	l.order, l.windowLeft = newOrder(l.window.dataset.Len(), l.options, l.epoch), nil
	l.order.passOver(l.taken)
	return nil
}

// Len returns the number of batches in the current epoch, or 0 if it cannot start. With Follow,
// that may change until the epoch has started.
func (l *Loader) Len() int {
	if !l.used && l.plan() != nil {
		return 0
	}
	return l.order.batches()
}

// Next returns the next batch. It is false once at the end of each epoch, and then goes on with the
// next. After an error, which [Loader.Err] returns, it stays false.
func (l *Loader) Next() (*Batch, bool) {
	if l.ended {
		l.SetEpoch(l.epoch + 1)
	}
	if l.err == nil && !l.used {
		l.err = l.plan()
	}
	if l.err != nil {
		return nil, false
	}
	if l.taken >= l.order.batches() {
		l.used, l.ended = true, true
		return nil, false
	}
	rows := min(l.options.BatchSize, l.order.share-l.taken*l.options.BatchSize)
	batch := &Batch{Index: make([]int, rows), Symmetry: make([]Symmetry, rows)}
	if l.err = l.fill(batch); l.err != nil {
		return nil, false
	}
	l.taken, l.used = l.taken+1, true
	return batch, true
}

func (l *Loader) fill(batch *Batch) error {
	feed := l.window.feed
	for row := range batch.Index {
		if len(l.windowLeft) == 0 {
			blocks := l.order.nextWindow()
			if err := l.window.load(blocks); err != nil {
				return err
			}
			l.windowLeft = l.order.take(blocks, l.window.lengthOf)
		}
		if row == 0 {
			feed.start(batch)
		}
		record := l.windowLeft[0]
		if l.windowLeft = l.windowLeft[1:]; len(l.windowLeft) > 0 {
			feed.prefetch(l.window.find(l.windowLeft[0]))
		}
		batch.Index[row], batch.Symmetry[row] = record, l.order.symmetry(record)
		feed.place(batch, row, l.window.find(record))
	}
	return feed.finish(batch)
}

// Err returns the error that ended the epoch, if one did.
func (l *Loader) Err() error { return l.err }

// Batches yields the batches of one epoch. Each new loop gets the next epoch, even if the one before
// was broken off, unless [Loader.SetEpoch] or [Loader.Resume] has chosen one since. An error ends the
// sequence, and if no batch came before it, the next loop tries that epoch again.
func (l *Loader) Batches() iter.Seq2[*Batch, error] {
	return func(yield func(*Batch, error) bool) {
		if l.err = nil; l.used {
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

// Epoch is [Loader.SetEpoch] and then [Loader.Batches].
func (l *Loader) Epoch(epoch int) iter.Seq2[*Batch, error] {
	return func(yield func(*Batch, error) bool) {
		l.SetEpoch(epoch)
		l.Batches()(yield)
	}
}
