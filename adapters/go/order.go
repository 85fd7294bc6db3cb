package tensorinterop

import (
	"math/bits"
	"slices"
)

const blockRecords = 4096

// draw returns output i of SplitMix64.
func draw(key uint64, i int) uint64 {
	z := key + (uint64(i)+1)*0x9E3779B97F4A7C15
	z = (z ^ z>>30) * 0xBF58476D1CE4E5B9
	z = (z ^ z>>27) * 0x94D049BB133111EB
	return z ^ z>>31
}

// sortByDraw takes linear time, since draws are uniform: their top bits all but sort them.
func sortByDraw(numbers []int, key uint64) {
	topBits := bits.Len(uint(len(numbers) / 2))
	starts := make([]int, 1<<topBits+1)
	for _, number := range numbers {
		starts[draw(key, number)>>(64-topBits)+1]++
	}
	for i := 1; i < len(starts); i++ {
		starts[i] += starts[i-1]
	}
	for _, number := range slices.Clone(numbers) {
		next := &starts[draw(key, number)>>(64-topBits)]
		numbers[*next] = number
		*next++
	}
	for end, number := range numbers {
		at, own := end, draw(key, number)
		for ; at > 0 && draw(key, numbers[at-1]) > own; at-- {
			numbers[at] = numbers[at-1]
		}
		numbers[at] = number
	}
}

// order walks through one rank's share of one epoch, as schemas/order.md defines it.
type order struct {
	options                                       LoaderOptions
	records                                       int
	sampleKey, shuffleKey, symmetryKey, bucketKey uint64
	// windows holds the blocks of each window that is still to come.
	windows [][]int
	// share is how many records the rank has, and skip how many of earlier ranks are still to be passed.
	share, skip int
	// position is where in the share the next window starts, and start where the loader does.
	position, start int
}

// newOrder needs the options with their defaults filled in.
func newOrder(records int, options LoaderOptions, epoch int) *order {
	key := draw(uint64(options.Seed), epoch)
	o := &order{
		options: options, records: records,
		sampleKey: draw(key, 1), shuffleKey: draw(key, 2), symmetryKey: draw(key, 3), bucketKey: draw(key, 5),
	}
	blocks := countTo((records + blockRecords - 1) / blockRecords)
	if !options.InOrder {
		sortByDraw(blocks, draw(key, 0))
	}
	o.windows = slices.Collect(slices.Chunk(blocks, options.windowBlocks()))
	o.share = o.count(blocks) / options.WorldSize
	o.skip = options.Rank * o.share
	return o
}

func (o *order) batches() int {
	count := o.share / o.options.BatchSize
	if o.share%o.options.BatchSize > 0 && !o.options.DropLast {
		count++
	}
	return count
}

// passOver leaves out the first batches.
func (o *order) passOver(batches int) { o.start = min(batches, o.batches()) * o.options.BatchSize }

// nextWindow returns the blocks of the next window that has records for the loader.
func (o *order) nextWindow() []int {
	for {
		blocks := o.windows[0]
		o.windows = o.windows[1:]
		own := o.count(blocks) - o.skip
		if own > 0 && o.position+own > o.start {
			return slices.Sorted(slices.Values(blocks))
		}
		o.position, o.skip = o.position+max(own, 0), max(-own, 0)
	}
}

// take returns the loader's records of the window that nextWindow gave. lengthOf is for buckets.
func (o *order) take(blocks []int, lengthOf func(sequence int) int) []int {
	records := make([]int, 0, min(len(blocks)*blockRecords, o.records))
	for _, block := range blocks {
		records = o.appendSampled(records, block)
	}
	if !o.options.InOrder {
		sortByDraw(records, o.shuffleKey)
	}
	records = records[o.skip:min(len(records), o.skip+o.share-o.position)]
	if o.options.Bucket > 0 {
		o.bucket(records, lengthOf)
	}
	passed := max(o.start-o.position, 0)
	o.position, o.skip = o.position+len(records), 0
	return records[passed:]
}

func (o *order) symmetry(record int) Symmetry {
	allowed := o.options.Symmetries
	return allowed[draw(o.symmetryKey, record)>>32*uint64(len(allowed))>>32]
}

func (o *order) count(blocks []int) (count int) {
	var sampled []int
	for _, block := range blocks {
		if o.options.Sample == 1 {
			count += min(blockRecords, o.records-block*blockRecords)
		} else {
			sampled = o.appendSampled(sampled[:0], block)
			count += len(sampled)
		}
	}
	return count
}

func (o *order) appendSampled(records []int, block int) []int {
	for record := block * blockRecords; record < min((block+1)*blockRecords, o.records); record++ {
		if float64(draw(o.sampleKey, record)>>11)/(1<<53) < o.options.Sample {
			records = append(records, record)
		}
	}
	return records
}
