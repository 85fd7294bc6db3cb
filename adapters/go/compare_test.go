package tensorinterop_test

import (
	"fmt"
	"math"
	"slices"
	"testing"

	ti "tensorinterop"
)

type report struct {
	Name       string
	Atol, Rtol float64
	Equal      bool
	Count      int
	Index      []int
	// These are nil, a number or "inf".
	Absolute, Relative, ULP any
	Cause                   string
}

func TestReportsMatchTheVectors(t *testing.T) {
	only := func(file, name string) []ti.Tensor {
		return slices.DeleteFunc(must(ti.ReadTensors(vectors+"/tensors/"+file)), func(t ti.Tensor) bool { return t.Name != name })
	}
	for _, want := range readCases[report]("tensors/differences.json") {
		tolerance := ti.Tolerance{Absolute: want.Atol, Relative: want.Rtol}
		differences := must(ti.Compare(only("a.safetensors", want.Name), only("b.safetensors", want.Name), tolerance))
		got := report{Name: want.Name, Atol: want.Atol, Rtol: want.Rtol, Equal: len(differences) == 0}
		for _, difference := range differences {
			got.Cause = difference.Cause
			if values := difference.Values; values != nil {
				got.Count, got.Index = values.Count, values.Index
				got.setErrors(values.Largest)
			}
		}
		if fmt.Sprint(got) != fmt.Sprint(want) {
			t.Errorf(" got %+v\nwant %+v", got, want)
		}
	}
}

func (r *report) setErrors(largest *ti.Errors) {
	if largest == nil {
		return
	}
	r.Absolute, r.Relative = largest.Absolute, largest.Relative
	if math.IsInf(largest.Relative, 1) {
		r.Relative = "inf"
	}
	if largest.ULP != nil {
		r.ULP = float64(*largest.ULP)
	}
}

func TestEveryDifferenceHasItsLine(t *testing.T) {
	a := []ti.Tensor{
		ti.ScalarOf("left", true), ti.TensorOf("x", []float32{0.1, 65519, 1e-7}), ti.TensorOf("z", []complex64{1, 1 + 2i}),
		ti.TensorOf("same", []int32{1, 1, 1, 1}, 2, 2),
	}
	b := []ti.Tensor{
		ti.TensorOf("same", []float64{1, 1, 1, 1}, 2, 2), ti.TensorOf("z", []complex64{1, 1 + 4i}),
		halves(ti.Float16, 0x2E66, 0x7BFF, 2), ti.TensorOf("right", []uint8{}),
	}
	want := []string{
		"left: only in A, as bool[]",
		"x: dtype float32 against float16; likely cause: rounded to float16",
		"z: 1 of 2 values differ, first at [1]: (1+2j) against (1+4j); largest errors: absolute 2, relative 0.5, ULP 8,388,608",
		"same: dtype int32 against float64",
		"right: only in B, as uint8[0]",
	}
	if got := must(ti.Compare(a, b, ti.Tolerance{})); fmt.Sprint(got) != fmt.Sprint(want) {
		t.Errorf(" got %q\nwant %q", got, want)
	}
}

func TestALoneUnnamedTensorPairsWithAnyName(t *testing.T) {
	a, b := []ti.Tensor{ti.ScalarOf("", 1.0)}, []ti.Tensor{ti.ScalarOf("x", 1.0)}
	if got := must(ti.Compare(a, b, ti.Tolerance{})); len(got) > 0 {
		t.Error(got)
	}
	wantError(t, errorOf(ti.Compare(a, b, ti.Tolerance{Absolute: math.NaN()})), "0 or more")
	wantError(t, errorOf(ti.Compare(a, append(b, b...), ti.Tolerance{})), "two tensors")
}
