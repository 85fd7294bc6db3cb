package onnxinterop_test

import (
	"errors"
	"fmt"
	"io/fs"
	"slices"
	"strings"
	"sync"
	"testing"

	"onnxinterop"
	"tensorinterop"
	"tensorinterop/interoptest"
)

const fixtures = "../../tests/fixtures/predictors/"

var rounding = tensorinterop.Tolerance{Absolute: 1e-5}

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func open(t *testing.T, name string) *onnxinterop.Predictor {
	net := must(onnxinterop.Open(fixtures+name+".onnx", onnxinterop.Options{Threads: 1}))
	t.Cleanup(func() { net.Close() })
	return net
}

// taggerInputs are ids, mask, offset and scale.
func taggerInputs() []tensorinterop.Tensor {
	inputs := must(tensorinterop.ReadTensors(fixtures + "tagger.inputs.safetensors"))
	slices.SortFunc(inputs, func(a, b tensorinterop.Tensor) int { return strings.Compare(a.Name, b.Name) })
	return inputs
}

func wholeBatch(records *tensorinterop.Dataset, columns ...string) *tensorinterop.Batch {
	options := tensorinterop.LoaderOptions{BatchSize: records.Len(), InOrder: true, Columns: columns}
	batch, _ := must(tensorinterop.NewLoader(records, options)).Next()
	return batch
}

func expectRefusal(t *testing.T, err error, saying string) {
	t.Helper()
	if err == nil || !strings.Contains(err.Error(), saying) {
		t.Errorf("expected an error with %q, found %v", saying, err)
	}
}

func TestInputsGoByNameOrByOrder(t *testing.T) {
	net, reversed, unnamed := open(t, "tagger"), taggerInputs(), taggerInputs()
	slices.Reverse(reversed)
	for i := range unnamed {
		unnamed[i].Name = ""
	}
	for _, inputs := range [][]tensorinterop.Tensor{reversed, unnamed} {
		outputs := must(net.Predict(inputs...))
		interoptest.Close(t, fixtures+"tagger.outputs.safetensors", rounding, outputs...)
		if found := fmt.Sprint(outputs); found != "[float32[2,4,3] steps int64[2] best bool[2,3] positive float32[] total]" {
			t.Error(found)
		}
	}
}

func TestWrongInputsAreRefused(t *testing.T) {
	net := open(t, "tagger")
	for saying, offset := range map[string]tensorinterop.Tensor{
		`expected the inputs ["int64[N,T] ids"`:                   tensorinterop.TensorOf("ofset", make([]float32, 6), 2, 3),
		"expected float32[N,3] offset, found float64[2,3] offset": tensorinterop.TensorOf("offset", make([]float64, 6), 2, 3),
		"found float32[3,2] offset":                               tensorinterop.TensorOf("offset", make([]float32, 6), 3, 2),
		"found float32[6] offset":                                 tensorinterop.TensorOf("offset", make([]float32, 6)),
		"expected 24 bytes of values, found 20":                   tensorinterop.TensorOf("offset", make([]float32, 5), 2, 3),
		"with N = 2 as before, found float32[1,3]":                tensorinterop.TensorOf("offset", make([]float32, 3), 1, 3),
	} {
		inputs := taggerInputs()
		inputs[2] = offset
		_, err := net.Predict(inputs...)
		expectRefusal(t, err, saying)
	}
	_, err := net.Predict()
	expectRefusal(t, err, "tagger.onnx: expected the inputs")

	inputs := taggerInputs()
	inputs[0] = tensorinterop.TensorOf("ids", slices.Repeat([]int64{99}, 8), 2, 4)
	_, err = net.Predict(inputs...)
	expectRefusal(t, err, "99")
}

func TestABatchGivesPlanesAndExtras(t *testing.T) {
	net, records := open(t, "net"), must(tensorinterop.OpenArrow(fixtures+"games.arrow"))
	outputs := must(net.PredictBatch(records, wholeBatch(records, "komi")))
	interoptest.Close(t, fixtures+"net.outputs.safetensors", rounding, outputs...)

	_, err := net.PredictBatch(records, wholeBatch(records))
	expectRefusal(t, err, `ask the loader for the column "komi"`)
}

func TestAnotherEncodingIsRefused(t *testing.T) {
	net, records := open(t, "net"), must(tensorinterop.OpenArrow(fixtures+"games.arrow"))
	batch := wholeBatch(records, "komi")
	for saying, encoding := range map[string]tensorinterop.Encoding{
		"encoding toy, found other":   {Name: "other"},
		"variant first, found second": {Name: "toy", Variant: "second"},
		"first row top, found bottom": {Name: "toy", Variant: "first", FirstRow: "bottom"},
		"found opponent, mover":       {Name: "toy", Variant: "first", Planes: []string{"opponent", "mover"}},
	} {
		records.Encoding = encoding
		_, err := net.PredictBatch(records, batch)
		expectRefusal(t, err, saying)
	}
	for _, name := range []string{"raw", "toy"} {
		records.Encoding = tensorinterop.Encoding{Name: name}
		must(net.PredictBatch(records, batch))
	}
}

func TestClosingWaitsForOtherGoroutines(t *testing.T) {
	net, inputs := open(t, "tagger"), taggerInputs()
	var started, ended sync.WaitGroup
	for range 4 {
		started.Add(1)
		ended.Go(func() {
			first := must(net.Predict(inputs...))
			started.Done()
			for {
				outputs, err := net.Predict(inputs...)
				if errors.Is(err, onnxinterop.ErrClosed) {
					break
				}
				if differences := must(tensorinterop.Compare(must(outputs, err), first, rounding)); len(differences) > 0 {
					t.Error(differences)
				}
			}
			interoptest.Close(t, fixtures+"tagger.outputs.safetensors", rounding, first...)
		})
	}
	started.Wait()
	if err := errors.Join(net.Close(), net.Close()); err != nil {
		t.Error(err)
	}
	ended.Wait()
}

func TestOtherFilesAreRefused(t *testing.T) {
	if _, err := onnxinterop.Open("absent.onnx", onnxinterop.Options{}); !errors.Is(err, fs.ErrNotExist) {
		t.Error(err)
	}
	_, err := onnxinterop.Open(fixtures+"games.arrow", onnxinterop.Options{})
	expectRefusal(t, err, "writes other models as ONNX")
}
