package tensorinterop_test

import (
	"slices"
	"testing"

	ti "tensorinterop"
)

// threeBatches returns a loader of three batches an epoch, and the records of its first epochs.
func threeBatches(t *testing.T) (*ti.Loader, [][]int) {
	dataset, options := must(ti.OpenArrow(savedNumbers(t, 0, 30))), ti.LoaderOptions{BatchSize: 10}
	epochs := make([][]int, 6)
	for epoch := range epochs {
		for batch, err := range must(ti.NewLoader(dataset, options)).Epoch(epoch) {
			epochs[epoch] = append(epochs[epoch], must(batch, err).Index...)
		}
	}
	return must(ti.NewLoader(dataset, options)), epochs
}

func TestEachLoopOverNextGivesTheNextEpoch(t *testing.T) {
	loader, epochs := threeBatches(t)
	for epoch, want := range epochs {
		var got []int
		for batch, ok := loader.Next(); ok; batch, ok = loader.Next() {
			got = append(got, batch.Index...)
		}
		if !slices.Equal(got, want) {
			t.Errorf("loop %d gave %v, want %v", epoch, got, want)
		}
	}
}

func TestEachLoopGivesTheNextEpochHoweverTheLastOneEnded(t *testing.T) {
	loader, epochs := threeBatches(t)
	loop := func(epoch, breakAfter int) {
		t.Helper()
		var got []int
		for batch, err := range loader.Batches() {
			if got = append(got, must(batch, err).Index...); len(got) == breakAfter {
				break
			}
		}
		if want := epochs[epoch][:min(breakAfter, 30)]; !slices.Equal(got, want) {
			t.Errorf("got %v, want epoch %d: %v", got, epoch, want)
		}
	}
	loader.Batches() // A sequence that nothing ranges over uses up no epoch.
	loop(0, 99)
	loop(1, 10)
	loop(2, 30)
	loop(3, 99)
	loader.SetEpoch(1)
	loop(1, 99)
	must(collect(loader.Epoch(4)))
	loop(5, 99)
}

func TestAnEpochThatSamplesNothingIsPassed(t *testing.T) {
	loader := must(ti.NewLoader(must(ti.OpenArrow(savedNumbers(t, 0, 1))), ti.LoaderOptions{BatchSize: 1, Sample: 0.5}))
	var counts []int
	for range 30 {
		counts = append(counts, len(must(collect(loader.Batches()))))
	}
	if !slices.Contains(counts[slices.Index(counts, 0):], 1) {
		t.Errorf("batches by loop: %v", counts)
	}
}
