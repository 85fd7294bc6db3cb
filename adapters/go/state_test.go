package tensorinterop_test

import (
	"crypto/sha256"
	"encoding/binary"
	"encoding/json"
	"fmt"
	"reflect"
	"strings"
	"testing"

	ti "tensorinterop"
)

func throughJSON(state ti.State) (read ti.State) {
	check(json.Unmarshal(must(json.Marshal(state)), &read))
	return read
}

// checkResuming compares the rest of an epoch from several states with that of the loader which saved them.
func checkResuming(t *testing.T, dataset *ti.Dataset, options ti.LoaderOptions, epoch int) []*ti.Batch {
	t.Helper()
	loader := must(ti.NewLoader(dataset, options))
	var batches []*ti.Batch
	var states []ti.State
	for batch, err := range loader.Epoch(epoch) {
		batches, states = append(batches, must(batch, err)), append(states, loader.State())
	}
	options.Window = 0
	for _, last := range []int{len(states) * 2 / 3, len(states) - 1} {
		resumed := must(ti.NewLoader(dataset, options))
		check(resumed.Resume(throughJSON(states[last])))
		if rest := must(collect(resumed.Epoch(epoch))); !reflect.DeepEqual(append(batches[:last+1:last+1], rest...), batches) {
			t.Errorf("%+v: the rest differs after batch %d", options, last)
		}
		if got := resumed.State(); !reflect.DeepEqual(got, loader.State()) || got.Epoch != epoch+1 || got.Batch != 0 {
			t.Errorf("it ends at %+v", got)
		}
	}
	return batches
}

func TestALoaderResumesWithinAnEpoch(t *testing.T) {
	dataset := must(ti.OpenArrow(savedNumbers(t, 0, 14_000)))
	checkResuming(t, dataset, ti.LoaderOptions{BatchSize: 700, Window: 4096, Sample: 0.9, Rank: 1, WorldSize: 2}, 3)
	checkResuming(t, dataset, ti.LoaderOptions{BatchSize: 900, InOrder: true, DropLast: true}, 0)

	state := must(ti.NewLoader(dataset, ti.LoaderOptions{BatchSize: 1})).State()
	wantError(t, must(ti.NewLoader(dataset, ti.LoaderOptions{BatchSize: 1, Seed: 7})).Resume(state), "Seed 0, but this loader has 7")
	wantError(t, must(ti.NewLoader(dataset, ti.LoaderOptions{BatchSize: 1, Window: 1})).Resume(state), "WindowBlocks")
}

func TestBucketsMatchTheVectorsAndResume(t *testing.T) {
	type bucketCase struct {
		orderCase
		Bucket    int
		BatchSize int  `json:"batch_size"`
		DropLast  bool `json:"drop_last"`
	}
	datasets := map[int]*ti.Dataset{}
	for i, c := range readCases[bucketCase]("buckets.json") {
		if datasets[c.Records] == nil {
			rows := make([]string, c.Records)
			for number := range rows {
				rows[number] = `{"features_0": [0` + strings.Repeat(",0", 2+7919*number%37) + "]}"
			}
			datasets[c.Records] = must(ti.OpenArrow(ragged(t, "ALIGN_START", "features_0", "["+strings.Join(rows, ",")+"]")))
		}
		options := ti.LoaderOptions{
			BatchSize: c.BatchSize, Seed: c.Seed, Bucket: c.Bucket, Window: c.Window, Sample: c.Sample,
			Rank: c.Rank, WorldSize: c.WorldSize, DropLast: c.DropLast,
		}
		if c.Bucket == 0 {
			options.Bucket = ti.NoBuckets
		}
		var numbers []byte
		taken := map[int]bool{}
		add := func(batches []*ti.Batch) {
			for _, batch := range batches {
				for _, number := range batch.Index {
					if !taken[number] {
						numbers, taken[number] = binary.LittleEndian.AppendUint64(numbers, uint64(number)), true
					}
				}
			}
		}
		add(checkResuming(t, datasets[c.Records], options, c.Epoch))
		// The vectors go on with what is dropped, which keeps its shuffled order.
		options.DropLast, options.Bucket = false, ti.NoBuckets
		add(must(collect(must(ti.NewLoader(datasets[c.Records], options)).Epoch(c.Epoch))))
		if fmt.Sprintf("%x", sha256.Sum256(numbers)) != c.SHA256 {
			t.Errorf("case %d differs: %+v", i, c)
		}
	}
}
