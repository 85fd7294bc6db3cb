// Package interoptest asserts that tensors equal those in a fixture, a safetensors file that
// Python or another adapter wrote.
package interoptest

import (
	"fmt"
	"strings"
	"testing"

	"tensorinterop"
)

// Equal fails the test, with a report of every difference, unless got has the fixture's names,
// types, shapes and bits. Any NaN equals any NaN. The test goes on either way.
func Equal(t testing.TB, fixture string, got ...tensorinterop.Tensor) bool {
	t.Helper()
	return Close(t, fixture, tensorinterop.Tolerance{}, got...)
}

// Close is [Equal] with a tolerance, whose relative part goes by the fixture's values.
func Close(t testing.TB, fixture string, tolerance tensorinterop.Tolerance, got ...tensorinterop.Tensor) bool {
	t.Helper()
	err := compare(fixture, tolerance, got)
	if err != nil {
		t.Error(err)
	}
	return err == nil
}

func compare(fixture string, tolerance tensorinterop.Tolerance, got []tensorinterop.Tensor) error {
	want, err := tensorinterop.ReadTensors(fixture)
	if err != nil {
		return err
	}
	differences, err := tensorinterop.Compare(got, want, tolerance)
	if len(differences) == 0 {
		return err
	}
	var report strings.Builder
	for _, difference := range differences {
		fmt.Fprint(&report, "\n", difference)
	}
	return fmt.Errorf("the tensors (A) differ from %s (B):%s", fixture, &report)
}
