package tensorinterop

import (
	"cmp"
	"slices"
)

// bucket puts sequences of like length in one batch, as schemas/order.md defines it. They are one
// window's part of the share, from o.position on.
func (o *order) bucket(sequences []int, lengthOf func(sequence int) int) {
	size, end := o.options.BatchSize, o.position+len(sequences)
	start, stop := (size-o.position%size)%size, len(sequences)-end%size
	if end == o.share && !o.options.DropLast {
		stop = len(sequences)
	}
	if start >= stop {
		return
	}
	poolSize := min(o.options.Bucket, (stop-start-1)/size+1) * size
	for pool := range slices.Chunk(sequences[start:stop], poolSize) {
		slices.SortStableFunc(pool, func(a, b int) int { return cmp.Compare(lengthOf(a), lengthOf(b)) })
		full := slices.Collect(slices.Chunk(pool[:len(pool)/size*size], size))
		slices.SortFunc(full, func(a, b []int) int { return cmp.Compare(draw(o.bucketKey, a[0]), draw(o.bucketKey, b[0])) })
		copy(pool, slices.Concat(full...))
	}
}
