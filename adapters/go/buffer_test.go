package tensorinterop_test

import (
	"encoding/json"
	"errors"
	"os"
	"path/filepath"
	"reflect"
	"slices"
	"sync"
	"testing"

	ti "tensorinterop"
)

func appending(folder string, extras ...ti.Column) *ti.BufferWriter {
	options, _ := numbered(0, 0)
	return must(ti.AppendToBuffer(folder, append(options.Columns, extras...), ti.Encoding{}))
}

func numbers(first, end int, extras ...ti.ExtraColumn) *ti.Batch {
	_, batch := numbered(first, end)
	batch.Extras = extras
	return batch
}

func columnOf(loader *ti.Loader) (values []int64) {
	for batch, err := range loader.Batches() {
		values = slices.AppendSeq(values, must(ti.Scalars[int64](must(must(batch, err).Extras[0].Tensor()))).All())
	}
	return values
}

func unshuffled(dataset *ti.Dataset, column string, follow int) *ti.Loader {
	return must(ti.NewLoader(dataset, ti.LoaderOptions{
		BatchSize: 4, InOrder: true, Symmetries: []ti.Symmetry{ti.Identity}, Columns: []string{column}, Follow: follow,
	}))
}

func TestTheFrozenBufferHasItsDigestAndViews(t *testing.T) {
	var want struct {
		Digest          string
		Newest, Resumed []struct {
			N    int
			View *ti.View
			IDs  []int64
		}
	}
	check(json.Unmarshal(must(os.ReadFile(vectors+"/buffer.json")), &want))
	dataset := must(ti.OpenArrow(vectors + "/buffer"))
	if got := must(dataset.Digest(nil)).String(); got != want.Digest {
		t.Errorf("digest = %s", got)
	}
	for _, c := range want.Newest {
		loader := unshuffled(dataset, "id", c.N)
		loader.Next()
		got := columnOf(unshuffled(must(dataset.Newest(c.N)), "id", 0))
		if view := loader.State().View; !slices.Equal(got, c.IDs) || !reflect.DeepEqual(view, c.View) {
			t.Errorf("the newest %d are %v, with the view %v", c.N, got, view)
		}
	}
	for _, c := range want.Resumed {
		loader := unshuffled(dataset, "id", 2)
		check(loader.Resume(ti.State{Order: loader.State().Order, View: c.View}))
		if got, next := columnOf(loader), columnOf(loader); !slices.Equal(got, c.IDs) || !slices.Equal(next, []int64{28, 29}) {
			t.Errorf("the view %v gives %v and then %v", c.View, got, next)
		}
	}
}

func TestWritersShareABufferAndNumberTheirGamesApart(t *testing.T) {
	folder := filepath.Join(t.TempDir(), "replay")
	var group sync.WaitGroup
	for range 4 {
		group.Go(func() {
			writer := appending(folder, ti.Column{Name: "game", DType: ti.Uint8})
			for game := range 5 {
				check(writer.Write(numbers(0, 2, ti.ExtraOf("game", []uint8{uint8(game), uint8(game)}))))
			}
		})
	}
	group.Wait()
	games := columnOf(unshuffled(must(ti.OpenArrow(folder)), "game", 0))
	if distinct := slices.Compact(slices.Sorted(slices.Values(games))); len(games) != 40 || len(distinct) != 20 {
		t.Errorf("games = %v", games)
	}
}

func TestARefusedBatchOrATakenLogLosesNothing(t *testing.T) {
	folder := t.TempDir()
	writer, refused := appending(folder), numbers(9, 10)
	refused.Planes[0] = 0.5
	check(writer.Write(numbers(0, 2)))
	wantError(t, writer.Write(refused), "neither 0 nor 1")
	check(os.Remove(must(filepath.Glob(folder + "/*.open"))[0]))
	check(writer.Write(numbers(2, 3)))
	check(writer.Close())
	wantError(t, writer.Write(numbers(3, 4)), "closed")
	dataset, logs := must(ti.OpenArrow(folder)), must(filepath.Glob(folder+"/log-*"))
	check(os.RemoveAll(folder))
	var got []float32
	for batch, err := range dataset.Batches() {
		got = append(got, must(batch, err).Outcome...)
	}
	if !slices.Equal(got, []float32{0, 1, 2}) || len(logs) != 4 {
		t.Errorf("records = %v in %v", got, logs)
	}
}

func TestAFollowerWaitsForRecordsAndResumesWhileTheBufferGrows(t *testing.T) {
	folder := t.TempDir()
	writer := appending(folder)
	follower := func() *ti.Loader {
		return must(ti.NewLoader(must(ti.OpenArrow(folder)), ti.LoaderOptions{BatchSize: 3, Follow: 7}))
	}
	loader := follower()
	if _, err := collect(loader.Batches()); !errors.Is(err, ti.ErrTooFewRecords) {
		t.Errorf("error = %v", err)
	}
	check(writer.Write(numbers(0, 10)))
	for batch, err := range loader.Batches() {
		must(batch, err)
		break
	}
	check(writer.Write(numbers(10, 20)))
	resumed := follower()
	check(resumed.Resume(throughJSON(loader.State())))
	for epoch, wanted := range [][2]float32{{3, 9}, {13, 19}} {
		for _, got := range must(collect(resumed.Batches())) {
			if want, _ := loader.Next(); !reflect.DeepEqual(got, want) || slices.Min(got.Outcome) < wanted[0] || slices.Max(got.Outcome) > wanted[1] {
				t.Errorf("epoch %d has %v, want %v", epoch, got, want)
			}
		}
		if _, more := loader.Next(); more {
			t.Errorf("epoch %d ended early", epoch)
		}
	}
}

func TestWhatDoesNotBelongInABufferIsRefused(t *testing.T) {
	folder, shards := t.TempDir(), filepath.Dir(savedNumbers(t, 0, 1))
	writer, options := appending(folder), ti.RecordColumns(ti.Bool, 1, 1, 1, 2)
	check(errors.Join(writer.Write(numbers(0, 1)), writer.Write(numbers(1, 2)), writer.Close()))
	wantError(t, errorOf(ti.AppendToBuffer(folder, options, ti.Encoding{Name: "other"})), "but the writer has")
	wantError(t, errorOf(ti.AppendToBuffer(folder, ti.RecordColumns(ti.Bool, 1, 1, 1, 3), ti.Encoding{})), "float32[3] policy")
	wantError(t, errorOf(ti.AppendToBuffer(shards, options, ti.Encoding{})), "found records.arrow")
	wantError(t, errorOf(must(ti.OpenArrow(shards)).Newest(1)), "only a replay buffer")
	wantError(t, errorOf(ti.OpenArrow(folder+"/buffer.arrow")), "open its folder")

	flip := func(pattern string, at int) {
		path := must(filepath.Glob(folder + pattern))[0]
		file := must(os.ReadFile(path))
		file[(at+len(file))%len(file)] ^= 1
		check(os.WriteFile(path, file, 0o644))
	}
	flip("/*.arrows", -8)
	if _, err := collect(must(ti.OpenArrow(folder)).Batches()); !errors.Is(err, ti.ErrChecksum) {
		t.Errorf("error = %v", err)
	}
	flip("/*.index", 0)
	wantError(t, errorOf(ti.OpenArrow(folder)), "damaged at entry 0")
	flip("/*.index", 0)
	check(os.Rename(shards+"/records.arrow", folder+"/records.arrow"))
	wantError(t, errorOf(ti.OpenArrow(folder)), "no part of it")
}

func TestADamagedSegmentIsRefusedOrReadsTheSame(t *testing.T) {
	folder := t.TempDir()
	check(appending(folder).Write(numbers(1, 4)))
	path, want := must(filepath.Glob(folder + "/*.arrows"))[0], must(must(ti.OpenArrow(folder)).Digest(nil)).String()
	for at, sound := 0, must(os.ReadFile(path)); at < len(sound); at += 3 {
		damaged := slices.Clone(sound)
		damaged[at] ^= 0x41
		check(os.WriteFile(path, damaged, 0o644))
		if got, err := must(ti.OpenArrow(folder)).Digest(nil); err == nil && got.String() != want {
			t.Errorf("damage at byte %d went unnoticed", at)
		}
	}
}
