// Package interoptest asserts that tensors equal those in a fixture, a safetensors file that
// Python or another adapter wrote.
package interoptest

import (
	"fmt"
	"slices"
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
	want, err := tensorinterop.ReadTensors(fixture)
	if err == nil {
		err = compare(fixture, tolerance, got, want)
	}
	return passes(t, err)
}

// EqualOne is [Equal] for the fixture's tensor of one name. got is a tensor, a number, or slices or
// arrays of numbers. An int counts as an int64, and a flat slice of the right length has any shape.
func EqualOne(t testing.TB, fixture, name string, got any) bool {
	t.Helper()
	return CloseOne(t, fixture, name, tensorinterop.Tolerance{}, got)
}

// CloseOne is [EqualOne] with a tolerance.
func CloseOne(t testing.TB, fixture, name string, tolerance tensorinterop.Tolerance, got any) bool {
	t.Helper()
	return passes(t, compareOne(fixture, name, tolerance, got))
}

func passes(t testing.TB, err error) bool {
	t.Helper()
	if err != nil {
		t.Error(err)
	}
	return err == nil
}

func compareOne(fixture, name string, tolerance tensorinterop.Tolerance, got any) error {
	want, err := tensorinterop.ReadTensors(fixture)
	if err != nil {
		return err
	}
	at := slices.IndexFunc(want, func(each tensorinterop.Tensor) bool { return each.Name == name })
	if at < 0 {
		return fmt.Errorf("%s: expected a tensor named %q, found %v", fixture, name, want)
	}
	tensor, err := tensorFrom(got, want[at])
	if err != nil {
		return err
	}
	return compare(fixture, tolerance, []tensorinterop.Tensor{tensor}, want[at:at+1])
}

func compare(fixture string, tolerance tensorinterop.Tolerance, got, want []tensorinterop.Tensor) error {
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
