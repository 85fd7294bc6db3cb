package tensorinterop

import (
	"slices"
	"sort"
)

// block holds one block of the shuffle, packed as it is stored. A feed fills the fields of its kind.
type block struct {
	planes, policy []byte
	// These three are training values already.
	policyMask, outcome, outcomeMask []float32
	// cells holds the inputs, targets and masks of examples.
	cells     [][]byte
	sequences []sequence
	// extras holds the rows of the columns that batches need, by their index in the dataset.
	extras map[int][][]byte
}

// window holds the blocks being shuffled, by their number.
type window struct {
	dataset *Dataset
	feed    feed
	blocks  map[int]*block
	spare   []*block
}

// load replaces the blocks with those numbered, ascending. It keeps any that it has already.
func (w *window) load(numbers []int) error {
	w.keepOnly(numbers)
	parts := partReader{parts: w.dataset.parts, feed: w.feed}
	defer parts.release()
	for _, number := range numbers {
		if w.blocks[number] != nil {
			continue
		}
		block, first := w.emptyBlock(), number*blockRecords
		if err := parts.pack(block, first, min(first+blockRecords, w.dataset.Len())); err != nil {
			return err
		}
		w.blocks[number] = block
	}
	return nil
}

func (w *window) keepOnly(numbers []int) {
	for number, block := range w.blocks {
		if _, wanted := slices.BinarySearch(numbers, number); !wanted {
			block.sequences, block.extras = nil, nil
			w.spare = append(w.spare, block)
			delete(w.blocks, number)
		}
	}
}

// packedRow is a row of a block.
type packedRow struct {
	*block
	row int
}

func (w *window) find(record int) packedRow {
	return packedRow{w.blocks[record/blockRecords], record % blockRecords}
}

// lengthOf is for sequences.
func (w *window) lengthOf(record int) int {
	found := w.find(record)
	return found.sequences[found.row].length
}

func (w *window) emptyBlock() *block {
	empty := &block{extras: map[int][][]byte{}}
	if last := len(w.spare) - 1; last >= 0 {
		spare := w.spare[last]
		empty.planes, empty.policy = spare.planes[:0], spare.policy[:0]
		for _, cells := range spare.cells {
			empty.cells = append(empty.cells, cells[:0])
		}
		w.spare = slices.Delete(w.spare, last, last+1)
	}
	return empty
}

// partReader keeps the last part that it loaded, which may go on into the next block.
type partReader struct {
	parts  []part
	feed   feed
	index  int
	loaded loadedPart
}

func (r *partReader) pack(into *block, first, end int) error {
	for first < end {
		index := sort.Search(len(r.parts), func(i int) bool { return r.parts[i].end > first })
		part := r.parts[index]
		if r.loaded == nil || index != r.index {
			r.release()
			loaded, err := part.load()
			if err != nil {
				return err
			}
			r.index, r.loaded = index, loaded
		}
		rows := min(end, part.end) - first
		if err := r.feed.pack(into, r.loaded, first-part.first, rows); err != nil {
			return err
		}
		first += rows
	}
	return nil
}

func (r *partReader) release() {
	if r.loaded != nil {
		r.loaded.release()
		r.loaded = nil
	}
}
