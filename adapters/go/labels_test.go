package tensorinterop_test

import (
	"bytes"
	"encoding/binary"
	"math"
	"os"
	"path/filepath"
	"reflect"
	"slices"
	"testing"

	ti "tensorinterop"
	"tensorinterop/internal/verify"
	"tensorinterop/interoptest"
)

const training = vectors + "/training/"

// trainingSets returns the frozen datasets, each with the name of its expected values.
func trainingSets() map[*ti.Dataset]string {
	sets := map[*ti.Dataset]string{}
	for _, name := range []string{"lc0", "weighted", "nan"} {
		sets[must(ti.OpenArrow(training+name+".arrow"))] = name
		if name != "nan" {
			sets[must(ti.OpenExport(training+"exports/"+name+"-gotch"))] = name
		}
	}
	return sets
}

func inOrder(dataset *ti.Dataset, columns ...string) []*ti.Batch {
	options := ti.LoaderOptions{BatchSize: 2, InOrder: true, Symmetries: []ti.Symmetry{ti.Identity}, Columns: columns}
	return must(collect(must(ti.NewLoader(dataset, options)).Epoch(0)))
}

// labelsOf joins every tensor but the planes.
func labelsOf(batches []*ti.Batch) []ti.Tensor {
	var all ti.Batch
	for _, b := range batches {
		all.Policy, all.PolicyMask = append(all.Policy, b.Policy...), append(all.PolicyMask, b.PolicyMask...)
		all.Outcome, all.OutcomeMask = append(all.Outcome, b.Outcome...), append(all.OutcomeMask, b.OutcomeMask...)
		all.Legal = append(all.Legal, b.Legal...)
	}
	return all.Tensors()[1:]
}

func layoutOf(dataset *ti.Dataset) ti.WriterOptions {
	return ti.WriterOptions{Columns: dataset.Columns, Encoding: dataset.Encoding}
}

func TestTrainersGetTheTrainingValuesOfTheVectors(t *testing.T) {
	for dataset, name := range trainingSets() {
		interoptest.Equal(t, training+name+".safetensors", labelsOf(inOrder(dataset))...)
		interoptest.Equal(t, training+name+".safetensors", labelsOf(must(collect(dataset.Batches())))...)
	}
}

func TestACopyKeepsWhatTrainersAreNotGiven(t *testing.T) {
	for dataset, name := range trainingSets() {
		if name == "nan" {
			continue
		}
		want := must(dataset.Digest(nil))
		for _, batches := range [][]*ti.Batch{must(collect(dataset.Batches())), must(collect(dataset.StoredBatches()))} {
			got := must(must(ti.OpenArrow(saved(t, layoutOf(dataset), batches...))).Digest(nil))
			if !reflect.DeepEqual(got, want) {
				t.Errorf("%s: digest = %v, want %v", name, got.Columns, want.Columns)
			}
		}
	}
}

func TestALoadersBatchesAreStoredWithTheirMasksAndLegalMoves(t *testing.T) {
	for dataset, name := range trainingSets() {
		var extras []string
		for _, column := range dataset.Columns[3:] {
			extras = append(extras, column.Name)
		}
		copied := must(ti.OpenArrow(saved(t, layoutOf(dataset), inOrder(dataset, extras...)...)))
		interoptest.Equal(t, training+name+".safetensors", labelsOf(inOrder(copied))...)
	}
}

func TestAWriteThatWouldLoseLabelsOrTheirMaskIsRefused(t *testing.T) {
	dataset := must(ti.OpenArrow(training + "lc0.arrow"))
	writer := must(ti.CreateArrow(filepath.Join(t.TempDir(), "a.arrow"), layoutOf(dataset)))
	defer writer.Abort()
	batch := must(collect(dataset.Batches()))[0]
	slices.Reverse(batch.Policy)
	wantError(t, writer.Write(batch), "read them with StoredBatches")

	batch = must(collect(dataset.StoredBatches()))[0]
	batch.PolicyMask = make([]float32, batch.Len())
	wantError(t, writer.Write(batch), "policy of record 0: a file has no PolicyMask")
	batch.PolicyMask, batch.Legal = nil, []bool{true}
	wantError(t, writer.Write(batch), "of Legal")
}

func TestANaNOutcomeIsStoredAsNull(t *testing.T) {
	nan := float32(math.NaN())
	for _, mask := range [][]float32{nil, {1, 1}, {1, 0}} {
		options, batch := numbered(1, 3)
		batch.Outcome[1], batch.OutcomeMask = nan, mask
		got := must(collect(must(ti.OpenArrow(saved(t, options, batch))).StoredBatches()))[0]
		if !slices.Equal(got.Outcome, []float32{1, 0}) || !slices.Equal(got.OutcomeMask, []float32{1, 0}) {
			t.Errorf("with the mask %v, it stored %v under %v", mask, got.Outcome, got.OutcomeMask)
		}
		if batch.Outcome[1] == 0 {
			t.Error("the caller's batch was changed")
		}
	}
}

func TestLegalMovesAreTurnedWithThePolicy(t *testing.T) {
	const rows = 30
	policy, marked := []float32{-1, 0.75, 0, 0, 0.25}, []bool{false, true, true, true, true}
	listed := []bool{false, true, true, false, true}
	for _, hasColumn := range []bool{false, true} {
		source := &ti.Batch{Planes: make([]float32, rows*4), Policy: slices.Repeat(policy, rows), Outcome: make([]float32, rows)}
		options, legal := ti.WriterOptions{
			Columns:  ti.RecordColumns(ti.Bool, 1, 2, 2, 5),
			Encoding: ti.Encoding{Name: "lc0", Variant: "small", Symmetries: "dihedral"},
		}, marked
		if hasColumn {
			source.Extras, legal = []ti.ExtraColumn{ti.ExtraOf("legal", slices.Repeat(listed, rows), 5)}, listed
			options.Columns = append(options.Columns, source.Extras[0].Column)
		}
		loader := must(ti.NewLoader(must(ti.OpenArrow(saved(t, options, source))), ti.LoaderOptions{BatchSize: 7, ReuseBatch: true}))
		for batch, err := range loader.Batches() {
			for row, symmetry := range must(batch, err).Symmetry {
				if !slices.Equal(rowOf(batch.Legal, row, 5), turned(legal, symmetry, 2, 5)) ||
					!slices.Equal(rowOf(batch.Policy, row, 5), turned([]float32{0, 0.75, 0, 0, 0.25}, symmetry, 2, 5)) {
					t.Fatalf("row %d under symmetry %d: %v, %v", row, symmetry, batch.Legal, batch.Policy)
				}
			}
		}
	}
}

func TestTheDigestForVerifyIsThatOfTheExport(t *testing.T) {
	for _, name := range []string{"lc0", "weighted"} {
		want := must(must(ti.OpenExport(training + "exports/" + name + "-gotch")).Digest(nil))
		got := must(must(ti.OpenArrow(training + name + ".arrow")).Digest(verify.TrainingTrace{Writer: new(bytes.Buffer)}))
		for column, digest := range got.Columns {
			if digest != want.Columns[column] {
				t.Errorf("%s: %s differs", name, column)
			}
		}
	}
}

func copyOfExport(t *testing.T, name string) string {
	folder := t.TempDir()
	check(os.CopyFS(folder, os.DirFS(training+"exports")))
	return filepath.Join(folder, name+"-gotch")
}

func TestAnExportsChangedSideColumnOrSwappedFileIsRefused(t *testing.T) {
	changed, swapped := copyOfExport(t, "lc0"), copyOfExport(t, "weighted")
	side := rewriteArrow()(must(os.ReadFile(changed+".extras.arrow")), unchanged)
	side[bytes.Index(side, ti.ScalarOf("", float32(-1)).Data)] ^= 1
	check(os.WriteFile(changed+".extras.arrow", side, 0o644))
	check(os.WriteFile(swapped+"/batch-000000.npz", must(os.ReadFile(swapped+"/batch-000001.npz")), 0o644))
	for folder, text := range map[string]string{changed: "withheld_policy of record 0", swapped: "of record 0"} {
		dataset := must(ti.OpenExport(folder))
		loader := must(ti.NewLoader(dataset, ti.LoaderOptions{BatchSize: 2}))
		wantError(t, errorOf(collect(loader.Epoch(0))), text+": its values do not match")
		wantError(t, errorOf(collect(dataset.Batches())), text+": its values do not match")
		check(os.Remove(folder + ".checksums"))
		must(collect(must(ti.OpenExport(folder)).Batches()))
	}
}

func TestAPolicyMaskThatHidesAPolicyIsInexact(t *testing.T) {
	folder := copyOfExport(t, "weighted")
	path := folder + "/batch-000000.npz"
	file := must(os.ReadFile(path))
	mask := file[bytes.Index(file, []byte("policy_mask.npy")):]
	binary.LittleEndian.PutUint32(mask[bytes.Index(mask, []byte(" \n"))+2:], 0)
	check(os.WriteFile(path, file, 0o644))
	wantError(t, errorOf(must(ti.OpenExport(folder)).Digest(nil)), "policy of record 0: expected a mask")
}
