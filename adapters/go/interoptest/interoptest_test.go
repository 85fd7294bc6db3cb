package interoptest_test

import (
	"fmt"
	"path/filepath"
	"strings"
	"testing"

	"tensorinterop"
	"tensorinterop/interoptest"
)

// recorder keeps a failure in place of reporting it.
type recorder struct {
	testing.TB
	failure string
}

func (r *recorder) Error(arguments ...any) { r.failure = fmt.Sprint(arguments...) }

func TestAssertionsPassOrReport(t *testing.T) {
	fixture := filepath.Join(t.TempDir(), "want.safetensors")
	logits := func(values ...float32) tensorinterop.Tensor { return tensorinterop.TensorOf("logits", values, 2, 2) }
	if err := tensorinterop.WriteTensors(fixture, logits(1, 2, 3, 4)); err != nil {
		t.Fatal(err)
	}
	interoptest.Equal(t, fixture, logits(1, 2, 3, 4))
	interoptest.Close(t, fixture, tensorinterop.Tolerance{Absolute: 0.2}, logits(1, 2, 3, 4.1))

	for want, assert := range map[string]func(testing.TB) bool{
		"logits: 2 of 4 values differ, first at [0, 1]: 3.0 against 2.0; largest errors: absolute 1, relative 0.5, " +
			"ULP 4,194,304; likely cause: transposed": func(t testing.TB) bool { return interoptest.Equal(t, fixture, logits(1, 3, 2, 4)) },
		"logits: only in B": func(t testing.TB) bool { return interoptest.Equal(t, fixture) },
		"expected 16 bytes": func(t testing.TB) bool { return interoptest.Equal(t, fixture, logits(1)) },
		"open absent":       func(t testing.TB) bool { return interoptest.Equal(t, "absent") },
	} {
		r := &recorder{TB: t}
		if assert(r) || !strings.Contains(r.failure, want) {
			t.Errorf("failure = %q, want %q", r.failure, want)
		}
	}
}

func TestOneTensorOfAFixtureIsComparedWithPlainValues(t *testing.T) {
	fixture := filepath.Join(t.TempDir(), "want.safetensors")
	logits := tensorinterop.TensorOf("logits", []float32{1, 2, 3, 4, 5, 6}, 2, 3)
	if err := tensorinterop.WriteTensors(fixture, logits, tensorinterop.ScalarOf("count", int64(-7))); err != nil {
		t.Fatal(err)
	}
	for _, got := range []any{logits, []float32{1, 2, 3, 4, 5, 6}, [][3]float32{{1, 2, 3}, {4, 5, 6}}} {
		interoptest.EqualOne(t, fixture, "logits", got)
	}
	interoptest.CloseOne(t, fixture, "count", tensorinterop.Tolerance{Absolute: 1}, -8)
	for want, got := range map[string]any{
		"shape [3,2] against [2,3]; likely cause: transposed": [][]float32{{1, 4}, {2, 5}, {3, 6}},
		"rows of one length":            [][]float32{{1, 2, 3}, {4}},
		"dtype float64 against float32": []float64{1, 2, 3, 4, 5, 6},
		"found []string":                []string{"1"},
	} {
		if r := (&recorder{TB: t}); interoptest.EqualOne(r, fixture, "logits", got) || !strings.Contains(r.failure, want) {
			t.Errorf("failure = %q, want %q", r.failure, want)
		}
	}
	if r := (&recorder{TB: t}); interoptest.EqualOne(r, fixture, "value", 1) || !strings.Contains(r.failure, "logits") {
		t.Errorf("failure = %q", r.failure)
	}
}
