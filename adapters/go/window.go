package tensorinterop

import (
	"slices"
	"sort"
)

// block holds one block of the shuffle, with planes and policy packed as they are stored.
type block struct {
	planes, policy []byte
	// These three are training values already.
	policyMask, outcome, outcomeMask []float32
	// extras holds the rows of the columns that batches need, by their index in the dataset.
	extras map[int][][]byte
}

// window holds the blocks being shuffled, by their number.
type window struct {
	dataset *Dataset
	rules   labelRules
	extras  []int
	blocks  map[int]*block
	spare   []*block
}

// load replaces the blocks with those numbered, ascending. It keeps any that it has already.
func (w *window) load(numbers []int) error {
	for number, block := range w.blocks {
		if _, wanted := slices.BinarySearch(numbers, number); !wanted {
			w.spare = append(w.spare, block)
			delete(w.blocks, number)
		}
	}
	parts := partReader{parts: w.dataset.parts, rules: w.rules}
	defer parts.release()
	for _, number := range numbers {
		if w.blocks[number] != nil {
			continue
		}
		block, first := w.emptyBlock(), number*blockRecords
		if err := parts.pack(block, first, min(first+blockRecords, w.dataset.Len())); err != nil {
			return err
		}
		block.planes = slices.Grow(block.planes, spareRoom)
		w.blocks[number] = block
	}
	return nil
}

// packedRecord is a row of a block.
type packedRecord struct {
	*block
	row int
}

func (w *window) find(record int) packedRecord {
	return packedRecord{w.blocks[record/blockRecords], record % blockRecords}
}

func (w *window) emptyBlock() *block {
	empty := &block{extras: map[int][][]byte{}}
	for _, index := range w.extras {
		empty.extras[index] = nil
	}
	if w.rules.legalColumn != 0 {
		empty.extras[w.rules.legalColumn] = nil
	}
	if last := len(w.spare) - 1; last >= 0 {
		empty.planes, empty.policy = w.spare[last].planes[:0], w.spare[last].policy[:0]
		w.spare = slices.Delete(w.spare, last, last+1)
	}
	return empty
}

// partReader keeps the last part that it loaded, which may go on into the next block.
type partReader struct {
	parts  []part
	rules  labelRules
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
		if err := r.packLoaded(into, first-part.first, rows); err != nil {
			return err
		}
		first += rows
	}
	return nil
}

func (r *partReader) packLoaded(into *block, first, rows int) error {
	start := len(into.outcome)
	if err := r.loaded.pack(into, first, rows); err != nil {
		return err
	}
	extraAt := func(index int) ExtraColumn { return r.loaded.extra(index, first, rows) }
	r.rules.mask(extraAt, into.policyMask[start:], into.outcome[start:], into.outcomeMask[start:])
	for index, values := range into.extras {
		into.extras[index] = append(values, extraAt(index).Rows...)
	}
	return nil
}

func (r *partReader) release() {
	if r.loaded != nil {
		r.loaded.release()
		r.loaded = nil
	}
}
