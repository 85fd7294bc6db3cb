package tensorinterop

import (
	"fmt"
	"slices"
)

// feed is all that differs between the kinds in a [Loader]: what a block keeps of the stored rows,
// and how a batch is made of them.
type feed interface {
	// pack appends rows of a part to a block.
	pack(into *block, from loadedPart, first, rows int) error
	// start makes room in a batch that has only its Index and Symmetry. It comes after a pack, so the
	// file has borne out the sizes that it declares.
	start(batch *Batch)
	// prefetch readies the row that comes next, since a window is far larger than the cache.
	prefetch(next packedRow)
	// place fills the rows of a batch, in ascending order.
	place(batch *Batch, row int, from packedRow)
	finish(batch *Batch) error
}

// newFeed needs the options with their defaults filled in.
func newFeed(dataset *Dataset, options LoaderOptions) (feed, error) {
	extras, err := extraIndices(dataset, options.Columns)
	if err != nil {
		return nil, err
	}
	if dataset.Kind == Records {
		return newRecordFeed(dataset, extras, options)
	}
	roles, err := dataset.Roles.chosen(options.Inputs, options.Targets)
	if err != nil {
		return nil, err
	}
	if dataset.Kind == Sequences {
		return &sequenceFeed{layout: dataset.streams, roles: roles}, nil
	}
	return newExampleFeed(dataset.Columns, roles, extras, options.ReuseBatch), nil
}

// extraIndices finds extra columns by their names.
func extraIndices(dataset *Dataset, names []string) (extras []int, err error) {
	indices := indicesOf(dataset.Columns)
	for _, name := range dataset.Roles.names() {
		delete(indices, name)
	}
	for _, name := range names {
		index, ok := indices[name]
		if !ok {
			choices := slices.DeleteFunc(slices.Clone(dataset.Columns), func(c Column) bool {
				_, isExtra := indices[c.Name]
				return !isExtra
			})
			return nil, fmt.Errorf("unknown extra column %q; choose from %v", name, choices)
		}
		extras = append(extras, index)
	}
	return extras, nil
}
