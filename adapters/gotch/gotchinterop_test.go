package gotchinterop_test

import (
	"bytes"
	"fmt"
	"path/filepath"
	"runtime/debug"
	"slices"
	"strings"
	"testing"

	"github.com/sugarme/gotch"
	"github.com/sugarme/gotch/ts"

	"gotchinterop"
	"gotchinterop/gotchtest"
	"tensorinterop"
)

const vectors = "../../schemas/vectors"

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func wantError(t *testing.T, err error, text string) {
	t.Helper()
	if err == nil || !strings.Contains(err.Error(), text) {
		t.Errorf("error = %v, want one with %q", err, text)
	}
}

func TestEveryTypeComesBackBitForBitUnderConstantCollection(t *testing.T) {
	defer debug.SetGCPercent(debug.SetGCPercent(1))
	for _, want := range must(tensorinterop.ReadTensors(vectors + "/tensors/all.safetensors")) {
		tensor, err := gotchinterop.ToTensor(want, gotch.CPU)
		if strings.HasPrefix(string(want.DType), "uint") && want.DType != tensorinterop.Uint8 {
			wantError(t, err, "gotch has no "+string(want.DType))
			continue
		}
		got := must(gotchinterop.FromTensor(want.Name, must(tensor, err)))
		if got.String() != want.String() || !bytes.Equal(got.Data, want.Data) {
			t.Errorf("%v came back as %v", want, got)
		}
	}
}

func TestLibtorchSeesTheValuesAndViewsReadAsTheyLook(t *testing.T) {
	matrix := must(gotchinterop.ToTensor(tensorinterop.TensorOf("", []int32{1, 2, 3, 4, 5, -6}, 2, 3), gotch.CPU))
	defer matrix.MustDrop()
	if got := matrix.MustInt64Value([]int64{1, 2}); got != -6 {
		t.Errorf("matrix[1,2] = %d", got)
	}
	complexes := must(gotchinterop.ToTensor(tensorinterop.TensorOf("", []complex64{1 + 2i}), gotch.CPU))
	fixture := filepath.Join(t.TempDir(), "want.safetensors")
	err := tensorinterop.WriteTensors(fixture,
		tensorinterop.TensorOf("transposed", []int32{1, 4, 2, 5, 3, -6}, 3, 2), tensorinterop.TensorOf("row", []int32{4, 5, -6}),
		tensorinterop.ScalarOf("sum", int64(9)), tensorinterop.TensorOf("conjugate", []complex64{1 - 2i}))
	got := gotchtest.Tensors{
		"transposed": matrix.MustT(false), "row": matrix.MustSelect(0, 1, false),
		"sum": matrix.MustSum(gotch.Int64, false), "conjugate": complexes.MustConj(true),
	}
	gotchtest.Equal(t, must(fixture, err), got)

	got["transposed"] = matrix
	failed := &recorder{TB: t}
	if gotchtest.Equal(failed, fixture, got) || !strings.Contains(failed.report, "likely cause: transposed") {
		t.Errorf("report = %q", failed.report)
	}
}

type recorder struct {
	testing.TB
	report string
}

func (r *recorder) Error(arguments ...any) { r.report = fmt.Sprint(arguments...) }

func TestWhatGotchWouldDieOfIsAnError(t *testing.T) {
	ones := func(kind gotch.DType) *ts.Tensor { return ts.MustOnes([]int64{2}, kind, gotch.CPU) }
	dropped := ones(gotch.Float)
	dropped.MustDrop()
	for text, tensor := range map[string]*ts.Tensor{
		"is nil": nil, "dropped": dropped, "undefined": ts.NewTensor(), "cannot be exchanged": ones(gotch.ComplexDouble),
	} {
		_, err := gotchinterop.FromTensor("x", tensor)
		wantError(t, err, text)
	}
	_, err := gotchinterop.ToTensor(tensorinterop.TensorOf("x", []float32{1}, 1000), gotch.CPU)
	wantError(t, err, "expected 4000 bytes")
	if !gotch.CUDA.IsAvailable() {
		_, err = gotchinterop.ToTensor(tensorinterop.ScalarOf("x", true), gotch.CudaBuilder(0))
		wantError(t, err, "CUDA")
	}
}

func TestBatchesHoldTheRecordsAndAreDroppedAfterTheLoopsBody(t *testing.T) {
	dataset := must(tensorinterop.OpenArrow(vectors + "/example.arrow"))
	loader := must(tensorinterop.NewLoader(dataset, tensorinterop.LoaderOptions{BatchSize: 1, InOrder: true, ReuseBatch: true}))
	var got []string
	var kept []*gotchinterop.Batch
	for batch, err := range gotchinterop.Batches(loader.Epoch(0), gotch.CPU) {
		kept = append(kept, must(batch, err))
		got = append(got, fmt.Sprint(batch.Planes.MustSize(), batch.Planes.Float64Values(),
			batch.Policy.Float64Values(), batch.Outcome.Float64Values(), batch.OutcomeMask.Float64Values()))
	}
	want := []string{
		"[1 1 3 3] [1 0 0 0 1 1 0 0 1] [0.125 0.5 0.375] [-1] [1]",
		"[1 1 3 3] [0 1 0 0 0 0 0 0 0] [0.25 0.5 0.25] [0] [0]",
	}
	for batch := range gotchinterop.Batches(loader.Epoch(0), gotch.CPU) {
		kept = append(kept, batch)
		break
	}
	if !slices.Equal(got, want) || slices.ContainsFunc(kept, func(b *gotchinterop.Batch) bool { return b.Planes.Ctensor() != nil }) {
		t.Errorf("batches = %q, or one was not dropped", got)
	}
}

func TestBatchesHoldTrainingValues(t *testing.T) {
	for _, name := range []string{"lc0", "weighted"} {
		path := vectors + "/training/" + name
		options := tensorinterop.LoaderOptions{BatchSize: 100, InOrder: true, Symmetries: []tensorinterop.Symmetry{tensorinterop.Identity}}
		source, _ := must(tensorinterop.NewLoader(must(tensorinterop.OpenArrow(path+".arrow")), options)).Next()
		batch := must(gotchinterop.ToBatch(source, gotch.CPU))
		got := gotchtest.Tensors{
			"policy": batch.Policy, "policy_mask": batch.PolicyMask, "outcome": batch.Outcome, "outcome_mask": batch.OutcomeMask,
		}
		if batch.Legal != nil {
			got["legal"] = batch.Legal
		}
		gotchtest.Equal(t, path+".safetensors", got)
		batch.Drop()
	}
}

func TestExtrasKeepTheirTypesOrAreRefused(t *testing.T) {
	dataset := must(tensorinterop.OpenArrow(vectors + "/extras.arrow"))
	first := func(columns ...string) (*gotchinterop.Batch, error) {
		loader := must(tensorinterop.NewLoader(dataset, tensorinterop.LoaderOptions{BatchSize: 2, Columns: columns}))
		batch, _ := loader.Next()
		return gotchinterop.ToBatch(batch, gotch.CPU)
	}
	batch := must(first("int16", "legal", "game"))
	defer batch.Drop()
	if len(batch.Extras) != 2 || batch.Extras["int16"].DType() != gotch.Int16 || batch.Extras["legal"].DType() != gotch.Bool {
		t.Errorf("extras = %v", batch.Extras)
	}
	_, err := first("uint32")
	wantError(t, err, "gotch has no uint32")
}

func TestSequencesMatchTheVectors(t *testing.T) {
	paths := must(filepath.Glob(vectors + "/sequences/*.arrow"))
	compared := 0
	for _, path := range paths {
		for batch, err := range gotchinterop.SequenceBatches(tensorinterop.ReadSequences(path, 1000), gotch.CPU) {
			if err != nil {
				wantError(t, err, "gotch has no uint")
				continue
			}
			got := gotchtest.Tensors{}
			for role, streams := range map[string][]gotchinterop.Stream{"features": batch.Features, "labels": batch.Labels} {
				for i, stream := range streams {
					if got[fmt.Sprint(role, "_", i)] = stream.Values; stream.Mask != nil {
						got[fmt.Sprint(role, "_masks_", i)] = stream.Mask
					}
				}
			}
			gotchtest.Equal(t, strings.TrimSuffix(path, ".arrow")+".safetensors", got)
			compared++
		}
	}
	if compared < 2 {
		t.Errorf("compared %d of %v", compared, paths)
	}
}

func TestExamplesAndSequencesKeepTheirOrderAndMasks(t *testing.T) {
	for _, name := range []string{"several", "ragged"} {
		dataset := must(tensorinterop.OpenArrow(vectors + "/examples/" + name + ".arrow"))
		source, _ := must(tensorinterop.NewLoader(dataset, tensorinterop.LoaderOptions{BatchSize: 4})).Next()
		fixture := filepath.Join(t.TempDir(), "want.safetensors")
		fixture = must(fixture, tensorinterop.WriteTensors(fixture, source.Tensors()...))
		batch := must(gotchinterop.ToBatch(source, gotch.CPU))
		got := slices.Concat(batch.Inputs, batch.Targets)
		for i, column := range slices.Concat(dataset.Roles.Inputs, dataset.Roles.Targets) {
			gotchtest.EqualOne(t, fixture, column, got[i])
			if mask, ok := source.Masks[column]; ok {
				gotchtest.EqualOne(t, fixture, mask.Name, batch.Masks[column])
			}
		}
		batch.Drop()
	}
}
