package tensorinterop_test

import (
	"crypto/sha256"
	"encoding/binary"
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"reflect"
	"slices"
	"sync"
	"sync/atomic"
	"testing"

	ti "tensorinterop"
)

type orderCase struct {
	Records, Epoch, Window, Rank, Count int
	WorldSize                           int `json:"world_size"`
	Seed                                int64
	Shuffle                             bool
	Sample                              float64
	Symmetries                          []ti.Symmetry
	SHA256                              string
}

func TestTheOrderMatchesTheVectors(t *testing.T) {
	datasets := map[int]*ti.Dataset{}
	for i, want := range readCases[orderCase]("order.json") {
		if datasets[want.Records] == nil {
			datasets[want.Records] = must(ti.OpenArrow(savedNumbers(t, 0, want.Records)))
		}
		loader := must(ti.NewLoader(datasets[want.Records], ti.LoaderOptions{
			BatchSize: 1000, Seed: want.Seed, InOrder: !want.Shuffle, Symmetries: want.Symmetries,
			Window: want.Window, Sample: want.Sample, Rank: want.Rank, WorldSize: want.WorldSize,
		}))
		var pairs []byte
		batches := must(collect(loader.Epoch(want.Epoch)))
		for _, batch := range batches {
			for row, number := range batch.Outcome {
				pairs = append(binary.LittleEndian.AppendUint64(pairs, uint64(number)), byte(batch.Symmetry[row]))
				if batch.Index[row] != int(number) {
					t.Fatalf("case %d: record %v has the index %d", i, number, batch.Index[row])
				}
			}
		}
		if fmt.Sprintf("%x", sha256.Sum256(pairs)) != want.SHA256 || loader.Len() != len(batches) {
			t.Errorf("case %d: %d records in %d of %d batches, want %+v", i, len(pairs)/9, len(batches), loader.Len(), want)
		}
	}
}

func TestShardsDoNotChangeTheBatchesAndTheWindowBoundsMemory(t *testing.T) {
	folder := t.TempDir()
	for i, ends := range [][2]int{{0, 3001}, {3001, 3001}, {3001, 20_000}} {
		check(os.Rename(savedNumbers(t, ends[0], ends[1]), filepath.Join(folder, fmt.Sprint(i, ".arrow"))))
	}
	options := ti.LoaderOptions{BatchSize: 3000, Window: 8192, DropLast: true}
	want := must(collect(must(ti.NewLoader(must(ti.OpenArrow(savedNumbers(t, 0, 20_000))), options)).Epoch(1)))
	options.ReuseBatch = true
	loader := must(ti.NewLoader(must(ti.OpenArrow(folder)), options))
	loader.Next()
	loader.SetEpoch(1)
	for i := range want {
		if batch, ok := loader.Next(); !ok || !reflect.DeepEqual(batch, want[i]) {
			t.Fatalf("batch %d differs: %v", i, loader.Err())
		}
	}
	if _, ok := loader.Next(); ok || loader.Err() != nil || len(want) != 6 || ti.BlocksHeld(loader) != 2 {
		t.Errorf("%d batches, %d blocks, error %v", len(want), ti.BlocksHeld(loader), loader.Err())
	}
}

// turned applies the table of schemas/order.md to the board at the start of every period values.
func turned[T any](values []T, symmetry ti.Symmetry, side, period int) []T {
	out, m := slices.Clone(values), side-1
	for start := 0; start < len(values); start += period {
		for point := range side * side {
			r, c := point/side, point%side
			from := [][2]int{{r, c}, {c, m - r}, {m - r, m - c}, {m - c, r}, {c, r}, {m - r, c}, {m - c, m - r}, {r, m - c}}[symmetry]
			out[start+point] = values[start+from[0]*side+from[1]]
		}
	}
	return out
}

func randoms[T any](count int, draw func() T) []T {
	values := make([]T, count)
	for i := range values {
		values[i] = draw()
	}
	return values
}

func checkTurning(t *testing.T, dtype ti.DType, side int) {
	const rows = 40
	random, points := rand.New(rand.NewPCG(1, 2)), side*side
	levels := map[ti.DType]int{ti.Bool: 2, ti.Uint8: 256, ti.Float32: 9999}[dtype]
	legal := randoms(rows*(points+1), func() bool { return random.IntN(2) == 1 })
	owner, other := randoms(rows*2*points, random.Int32), randoms(rows*7, random.Int64)
	source := &ti.Batch{
		Planes:  randoms(rows*3*points, func() float32 { return float32(random.IntN(levels)) }),
		Policy:  randoms(rows*(points+1), random.Float32),
		Outcome: make([]float32, rows),
		Extras: []ti.ExtraColumn{
			ti.ExtraOf("legal", legal, points+1), ti.ExtraOf("owner", owner, 2, side, side), ti.ExtraOf("other", other, 7),
		},
	}
	options := ti.WriterOptions{
		Columns:  ti.RecordColumns(dtype, 3, side, side, points+1),
		Encoding: ti.Encoding{Symmetries: "dihedral", Columns: map[string]ti.ColumnRole{"other": ti.RoleFixed}}, Uncompressed: true,
	}
	for _, extra := range source.Extras {
		options.Columns = append(options.Columns, extra.Column)
	}
	loader := must(ti.NewLoader(must(ti.OpenArrow(saved(t, options, source))),
		ti.LoaderOptions{BatchSize: 16, ReuseBatch: true, Columns: []string{"other", "owner", "legal"}}))
	seen := map[ti.Symmetry]bool{}
	for batch, err := range loader.Epoch(0) {
		check(err)
		for row, record := range batch.Index {
			symmetry := batch.Symmetry[row]
			seen[symmetry] = true
			got := []any{
				rowOf(batch.Planes, row, 3*points), rowOf(batch.Policy, row, points+1),
				rowOf(must(ti.Values[int64](must(batch.Extras[0].Tensor()))), row, 7),
				rowOf(must(ti.Values[int32](must(batch.Extras[1].Tensor()))), row, 2*points),
				rowOf(must(ti.Values[bool](must(batch.Extras[2].Tensor()))), row, points+1),
			}
			want := []any{
				turned(rowOf(source.Planes, record, 3*points), symmetry, side, points),
				turned(rowOf(source.Policy, record, points+1), symmetry, side, points+1),
				rowOf(other, record, 7),
				turned(rowOf(owner, record, 2*points), symmetry, side, points),
				turned(rowOf(legal, record, points+1), symmetry, side, points+1),
			}
			if !reflect.DeepEqual(got, want) {
				t.Fatalf("%s planes of side %d differ under symmetry %d", dtype, side, symmetry)
			}
		}
	}
	if len(seen) != 8 {
		t.Errorf("saw only the symmetries %v", seen)
	}
}

func rowOf[T any](values []T, row, size int) []T { return values[row*size:][:size] }

func TestSymmetriesTurnPlanesPolicyAndExtras(t *testing.T) {
	for _, side := range []int{1, 3, 8, 9, 16, 19, 24, 25, 32, 33} {
		checkTurning(t, ti.Bool, side)
	}
	checkTurning(t, ti.Uint8, 5)
	checkTurning(t, ti.Float32, 5)
	ti.UsePortableCode(t)
	checkTurning(t, ti.Bool, 19)
}

func TestAnUnshuffledLoaderGivesWhatIsStored(t *testing.T) {
	for _, dataset := range []*ti.Dataset{
		must(ti.OpenArrow(vectors + "/extras.arrow")), must(ti.OpenExport(vectors + "/exports/gotch")),
	} {
		options := ti.LoaderOptions{BatchSize: 2, InOrder: true}
		for _, column := range dataset.Columns[3:] {
			options.Columns = append(options.Columns, column.Name)
		}
		batches := must(collect(must(ti.NewLoader(dataset, options)).Epoch(0)))
		copied := must(ti.OpenArrow(saved(t, ti.WriterOptions{Columns: dataset.Columns}, batches...)))
		if got, want := must(copied.Digest(nil)), must(dataset.Digest(nil)); !reflect.DeepEqual(got, want) {
			t.Errorf("digest = %v, want %v", got.Columns, want.Columns)
		}
	}
}

func TestSenselessOptionsAreRefused(t *testing.T) {
	dataset := must(ti.OpenArrow(vectors + "/bool.arrow"))
	for text, options := range map[string]ti.LoaderOptions{
		"must be positive, not 0":  {},
		"not 1, -1 and 1":          {BatchSize: 1, Window: -1},
		"at most 1, not 1.5":       {BatchSize: 1, Sample: 1.5},
		"from 0 to 1, not 2":       {BatchSize: 1, Rank: 2, WorldSize: 2},
		"such as 8 do not hold":    {BatchSize: 1, Symmetries: []ti.Symmetry{8}},
		"need planes [C,N,N]":      {BatchSize: 1, Symmetries: ti.AllSymmetries()},
		`extra column "policy"`:    {BatchSize: 1, Columns: []string{"policy"}},
		`unknown extra column "x"`: {BatchSize: 1, Columns: []string{"x"}},
	} {
		wantError(t, errorOf(ti.NewLoader(dataset, options)), text)
	}
	wantError(t, errorOf(collect(must(ti.NewLoader(dataset, ti.LoaderOptions{BatchSize: 1})).Epoch(-1))), "from 0")
	dataset.Encoding = ti.Encoding{Name: "lc0", Symmetries: "none"}
	options := ti.LoaderOptions{BatchSize: 1, Symmetries: []ti.Symmetry{ti.Flip}}
	wantError(t, errorOf(ti.NewLoader(dataset, options)), "do not hold in the lc0 encoding")
}

func TestRanksShareADatasetAcrossGoroutines(t *testing.T) {
	const records, ranks = 12_000, 3
	dataset := must(ti.OpenArrow(savedNumbers(t, 0, records)))
	var seen [records]atomic.Int32
	var group sync.WaitGroup
	for rank := range ranks {
		group.Go(func() {
			loader := must(ti.NewLoader(dataset, ti.LoaderOptions{BatchSize: 500, Rank: rank, WorldSize: ranks}))
			for batch, err := range loader.Epoch(0) {
				for _, number := range must(batch, err).Outcome {
					seen[int(number)].Add(1)
				}
			}
		})
	}
	group.Wait()
	for record := range seen {
		if count := seen[record].Load(); count != 1 {
			t.Fatalf("record %d came %d times", record, count)
		}
	}
}
