// Package gotchtest is [interoptest] for gotch's tensors.
package gotchtest

import (
	"maps"
	"slices"
	"testing"

	"github.com/sugarme/gotch/ts"

	"gotchinterop"
	"tensorinterop"
	"tensorinterop/interoptest"
)

// Tensors are gotch's tensors by name. A lone one may have the empty name, which matches any.
type Tensors = map[string]*ts.Tensor

// Equal fails the test, with a report of every difference, unless got has the names, types,
// shapes and bits of the fixture, a safetensors file.
func Equal(t testing.TB, fixture string, got Tensors) bool {
	t.Helper()
	return Close(t, fixture, tensorinterop.Tolerance{}, got)
}

// Close is [Equal] with a tolerance, whose relative part goes by the fixture's values.
func Close(t testing.TB, fixture string, tolerance tensorinterop.Tolerance, got Tensors) bool {
	t.Helper()
	var tensors []tensorinterop.Tensor
	for _, name := range slices.Sorted(maps.Keys(got)) {
		tensor, err := gotchinterop.FromTensor(name, got[name])
		if err != nil {
			t.Error(err)
			return false
		}
		tensors = append(tensors, tensor)
	}
	return interoptest.Close(t, fixture, tolerance, tensors...)
}

// EqualOne is [Equal] for the fixture's tensor of one name.
func EqualOne(t testing.TB, fixture, name string, got *ts.Tensor) bool {
	t.Helper()
	return CloseOne(t, fixture, name, tensorinterop.Tolerance{}, got)
}

// CloseOne is [EqualOne] with a tolerance.
func CloseOne(t testing.TB, fixture, name string, tolerance tensorinterop.Tolerance, got *ts.Tensor) bool {
	t.Helper()
	tensor, err := gotchinterop.FromTensor(name, got)
	if err != nil {
		t.Error(err)
		return false
	}
	return interoptest.CloseOne(t, fixture, name, tolerance, tensor)
}
