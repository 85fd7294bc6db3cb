package tensorinterop

import (
	"cmp"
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

func sortByDraw(numbers []int, key uint64) {
	type drawn struct {
		draw   uint64
		number int
	}
	pairs := make([]drawn, len(numbers))
	for i, number := range numbers {
		pairs[i] = drawn{draw(key, number), number}
	}
	slices.SortFunc(pairs, func(a, b drawn) int { return cmp.Compare(a.draw, b.draw) })
	for i, pair := range pairs {
		numbers[i] = pair.number
	}
}

// order walks through one rank's share of one epoch, as schemas/order.md defines it.
type order struct {
	options                            LoaderOptions
	records                            int
	sampleKey, shuffleKey, symmetryKey uint64
	// windows holds the blocks of each window that is still to come.
	windows [][]int
	// share is how many records the rank takes, and skip how many are still to be passed over first.
	share, skip int
}

// newOrder needs the options with their defaults filled in.
func newOrder(records int, options LoaderOptions, epoch int) *order {
	key := draw(uint64(options.Seed), epoch)
	o := &order{
		options: options, records: records,
		sampleKey: draw(key, 1), shuffleKey: draw(key, 2), symmetryKey: draw(key, 3),
	}
	blocks := make([]int, (records+blockRecords-1)/blockRecords)
	for i := range blocks {
		blocks[i] = i
	}
	perWindow := 1
	if !options.InOrder {
		sortByDraw(blocks, draw(key, 0))
		perWindow = (options.Window-1)/blockRecords + 1
	}
	o.windows = slices.Collect(slices.Chunk(blocks, perWindow))
	o.share = o.count(blocks) / options.WorldSize
	o.skip = options.Rank * o.share
	if options.DropLast {
		o.share -= o.share % options.BatchSize
	}
	return o
}

// nextWindow returns the blocks of the next window that has records for this rank.
func (o *order) nextWindow() []int {
	for {
		blocks := o.windows[0]
		o.windows = o.windows[1:]
		count := o.count(blocks)
		if count > o.skip {
			return slices.Sorted(slices.Values(blocks))
		}
		o.skip -= count
	}
}

// take returns the records of the window that nextWindow gave, from this rank's first on.
func (o *order) take(blocks []int) []int {
	records := make([]int, 0, len(blocks)*blockRecords)
	for _, block := range blocks {
		records = o.appendSampled(records, block)
	}
	if !o.options.InOrder {
		sortByDraw(records, o.shuffleKey)
	}
	records, o.skip = records[o.skip:], 0
	return records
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
