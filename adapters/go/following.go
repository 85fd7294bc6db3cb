package tensorinterop

import "fmt"

// follower gives each epoch of a loader the records that a replay buffer has at its start.
type follower struct {
	folder        string
	layout        layout
	encoding      Encoding
	skipChecksums bool
	options       LoaderOptions
}

// newFollower keeps none of the dataset's segments, so that retiring them frees their space.
func newFollower(dataset *Dataset, options LoaderOptions) *follower {
	return &follower{dataset.buffer.folder, dataset.buffer.layout, dataset.Encoding, dataset.SkipChecksums, options}
}

// refresh points a window at the records of a view, or without one at the newest.
func (f *follower) refresh(w *window, view *View) error {
	dataset, err := openBuffer(f.folder, func(all writes) writes {
		if view != nil {
			return all.within(view)
		}
		return all.newest(f.options.Follow)
	})
	if err != nil {
		return err
	}
	dataset.Encoding, dataset.SkipChecksums = f.encoding, f.skipChecksums
	w.keepOnly(nil)
	w.dataset.buffer.close()
	w.dataset = dataset
	switch count, wanted := dataset.Len(), f.options.Follow; {
	case !dataset.buffer.layout.equalButForPlanes(f.layout):
		return fmt.Errorf("%s: it is now another buffer; make a new loader", f.folder)
	case view == nil && count == 0:
		return fmt.Errorf("%s: %w: it has none; wait for a first game", f.folder, ErrTooFewRecords)
	case view == nil && count < wanted && f.options.WorldSize > 1:
		return fmt.Errorf("%s: %w: it has %d, and ranks get equal shares only once it has the %d that they follow; "+
			"wait, or follow fewer", f.folder, ErrTooFewRecords, count, wanted)
	}
	// The planes may have become wider.
	w.feed, err = newFeed(dataset, f.options)
	return err
}
