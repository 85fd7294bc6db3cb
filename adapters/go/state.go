package tensorinterop

import (
	"fmt"
	"reflect"
)

// State is how far a [Loader] has come. Save it beside the weights, with encoding/json or encoding/gob.
type State struct {
	Epoch int `json:"epoch"`
	// Batch counts the batches of that epoch which were taken.
	Batch int           `json:"batch"`
	Order OrderSettings `json:"order"`
	// View is nil unless the loader follows a buffer, and is within an epoch.
	View *View `json:"view,omitempty"`
}

// OrderSettings are all that the order of an epoch depends on, but the rank.
type OrderSettings struct {
	// Records is 0 if the loader follows a buffer.
	Records      int     `json:"records"`
	Follow       int     `json:"follow,omitempty"`
	BatchSize    int     `json:"batch_size"`
	Seed         int64   `json:"seed"`
	Shuffle      bool    `json:"shuffle"`
	WindowBlocks int     `json:"window_blocks"`
	Sample       float64 `json:"sample"`
	WorldSize    int     `json:"world_size"`
	Symmetries   []int   `json:"symmetries"`
	// Bucket and DropLast are set only if sequences are put in buckets.
	Bucket   int  `json:"bucket,omitempty"`
	DropLast bool `json:"drop_last,omitempty"`
}

// State returns the position after the last batch that was handed out. Once an epoch has ended,
// that is the start of the next.
func (l *Loader) State() State {
	state := State{Epoch: l.epoch, Batch: l.taken, Order: l.orderSettings(l.options), View: l.resumedView}
	if l.ended {
		state.Epoch, state.Batch, state.View = l.epoch+1, 0, nil
	} else if l.used && l.follower != nil {
		state.View = l.window.dataset.buffer.writes.view()
	}
	return state
}

// Resume has the next loop give the rest of a state's epoch, without reading the windows before that.
// It refuses a state from a loader with another order. If records of a followed epoch have been
// retired since, that loop is empty.
func (l *Loader) Resume(state State) error {
	options := l.options
	if blocks := state.Order.WindowBlocks; l.hasDefaultWindow && blocks > 0 {
		options.Window = min(blocks, maxRecords/blockRecords) * blockRecords
	}
	if err := state.Order.checkEqual(l.orderSettings(options)); err != nil {
		return err
	}
	if state.Epoch < 0 || state.Batch < 0 {
		return fmt.Errorf("epochs and batches count from 0, found %d and %d", state.Epoch, state.Batch)
	}
	l.SetEpoch(state.Epoch)
	l.options, l.taken, l.resumed, l.resumedView = options, state.Batch, true, state.View
	return nil
}

func (l *Loader) orderSettings(o LoaderOptions) OrderSettings {
	settings := OrderSettings{
		Follow: o.Follow, BatchSize: o.BatchSize, Seed: o.Seed, Shuffle: !o.InOrder, WindowBlocks: o.windowBlocks(),
		Sample: o.Sample, WorldSize: o.WorldSize,
	}
	if l.follower == nil {
		settings.Records = l.window.dataset.Len()
	}
	if o.Bucket > 0 {
		settings.Bucket, settings.DropLast = o.Bucket, o.DropLast
	}
	for _, symmetry := range o.Symmetries {
		settings.Symmetries = append(settings.Symmetries, int(symmetry))
	}
	return settings
}

func (s OrderSettings) checkEqual(own OrderSettings) error {
	for field, saved := range reflect.ValueOf(s).Fields() {
		if found := reflect.ValueOf(own).FieldByIndex(field.Index); !reflect.DeepEqual(saved.Interface(), found.Interface()) {
			return fmt.Errorf("the state was saved with %s %v, but this loader has %v, so its order differs; "+
				"give it the same data and options, or go on with SetEpoch", field.Name, saved, found)
		}
	}
	return nil
}
