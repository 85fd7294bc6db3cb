package tensorinterop_test

import (
	"fmt"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"testing"

	ti "tensorinterop"
)

func TestShardsAreInNumericOrderAndOtherFilesAreLeftAlone(t *testing.T) {
	folder := t.TempDir()
	for i, name := range []string{"shard-2.arrow", "shard-10.arrow", "shard-011.arrow"} {
		check(os.Rename(savedNumbers(t, 2*i, 2*i+2), filepath.Join(folder, name)))
	}
	for _, name := range []string{"manifest.json", ".lock", ".shard-3.arrow", "shard-4.arrow.partial", "shard-5.arrow.tmp", "_metadata"} {
		check(os.WriteFile(filepath.Join(folder, name), []byte("{"), 0o644))
	}
	check(os.Mkdir(filepath.Join(folder, "_temporary"), 0o755))
	check(os.Rename(savedNumbers(t, 6, 8), filepath.Join(folder, "_temporary", "shard-6.arrow")))
	loader := must(ti.NewLoader(must(ti.OpenArrow(folder)), ti.LoaderOptions{BatchSize: 9, InOrder: true}))
	if got := must(collect(loader.Epoch(0)))[0].Outcome; !slices.Equal(got, []float32{0, 1, 2, 3, 4, 5}) {
		t.Errorf("outcomes = %v", got)
	}
}

func TestAShardHoldsNoDescriptorAndLittleMemory(t *testing.T) {
	const shards = 1000
	folder, shard := t.TempDir(), savedNumbers(t, 0, 2)
	for i := range shards {
		check(os.Link(shard, filepath.Join(folder, fmt.Sprintf("%d.arrow", i))))
	}
	held := func() (bytes, descriptors int) {
		open, _ := os.ReadDir("/dev/fd")
		var stats runtime.MemStats
		runtime.GC()
		runtime.GC() // The second empties the pools.
		runtime.ReadMemStats(&stats)
		return int(stats.HeapAlloc), len(open)
	}
	bytesBefore, descriptorsBefore := held()
	dataset := must(ti.OpenArrow(folder))
	records := must(dataset.Digest(nil)).Records
	bytes, descriptors := held()
	if each := (bytes - bytesBefore) / shards; each > 1500 || descriptors > descriptorsBefore || records != dataset.Len() {
		t.Errorf("%d bytes a shard, %d more descriptors, %d records", each, descriptors-descriptorsBefore, records)
	}
}
