package tensorinterop

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"math"
	"slices"
	"strings"
)

// Tolerance lets finite values be equal if |a - b| <= Absolute + Relative * |b|.
// The zero value compares bits, except that any NaN equals any NaN.
type Tolerance struct{ Absolute, Relative float64 }

// Difference says how the two tensors of one name differ.
type Difference struct {
	Name string
	// A or B is nil if that side has no such tensor.
	A, B *Tensor
	// Values is nil unless type and shape agree.
	Values *ValueDifferences
	// Cause is a mistake that explains every value, such as "transposed", or is empty.
	Cause string
}

// ValueDifferences sums up the values that differ.
type ValueDifferences struct {
	Count int
	// Index is that of the first, in row-major order, and A and B spell its values.
	Index []int
	A, B  string
	// Largest is nil if no differing pair is finite.
	Largest *Errors
}

// Errors are the largest of each kind. ULP is nil unless the values are floats.
type Errors struct {
	Absolute, Relative float64
	ULP                *uint64
}

// Compare returns every difference between two sets of tensors, as schemas/tensors.md defines it.
// None means that they are equal. The error is for a malformed tensor or tolerance.
func Compare(a, b []Tensor, tolerance Tolerance) ([]Difference, error) {
	if !(tolerance.Absolute >= 0 && tolerance.Relative >= 0) {
		return nil, fmt.Errorf("tolerances must be 0 or more, not %+v", tolerance)
	}
	if err := errors.Join(checkTensors(a), checkTensors(b)); err != nil {
		return nil, err
	}
	var differences []Difference
	for _, pair := range paired(a, b) {
		if pair.A == nil || pair.B == nil || pair.fillIfDifferent(tolerance) {
			differences = append(differences, pair)
		}
	}
	return differences, nil
}

func paired(a, b []Tensor) (pairs []Difference) {
	if len(a) == 1 && len(b) == 1 && (a[0].Name == "" || b[0].Name == "") {
		return []Difference{{Name: cmp.Or(a[0].Name, b[0].Name), A: &a[0], B: &b[0]}}
	}
	positions := map[string]int{}
	for i, tensor := range a {
		pairs, positions[tensor.Name] = append(pairs, Difference{Name: tensor.Name, A: &a[i]}), i
	}
	for i, tensor := range b {
		if at, ok := positions[tensor.Name]; ok {
			pairs[at].B = &b[i]
		} else {
			pairs = append(pairs, Difference{Name: tensor.Name, B: &b[i]})
		}
	}
	return pairs
}

// fillIfDifferent fills in the rest, and reports whether the pair differs.
func (d *Difference) fillIfDifferent(tolerance Tolerance) bool {
	a, b := *d.A, *d.B
	if a.DType == b.DType && slices.Equal(a.Shape, b.Shape) {
		if d.Values = tolerance.differences(a, b); d.Values == nil {
			return false
		}
	}
	d.Cause = likelyCause(a, b, tolerance)
	return true
}

// accepts compares value i of a with value j of b.
func (t Tolerance) accepts(a numbers, i int, b numbers, j int) bool {
	for part := range a.parts {
		x, y := a.at(i, part), b.at(j, part)
		isNear := t != Tolerance{} && x.isFinite() && y.isFinite() &&
			x.distance(y) <= t.Absolute+float64(t.Relative*math.Abs(y.value))
		if !isNear && !x.is(y) {
			return false
		}
	}
	return true
}

func (t Tolerance) differences(a, b Tensor) (found *ValueDifferences) {
	if bytes.Equal(a.Data, b.Data) {
		return nil
	}
	left, right := numbersOf(a), numbersOf(b)
	for i := range a.Size() {
		if t.accepts(left, i, right, i) {
			continue
		}
		if found == nil {
			found = &ValueDifferences{Index: unravel(i, a.Shape), A: left.text(i), B: right.text(i)}
		}
		found.Count++
		for part := range left.parts {
			found.measure(left.at(i, part), right.at(i, part))
		}
	}
	return found
}

func unravel(position int, shape []int) []int {
	index := make([]int, len(shape))
	for axis, size := range slices.Backward(shape) {
		position, index[axis] = position/size, position%size
	}
	return index
}

func (v *ValueDifferences) measure(a, b number) {
	if !a.isFinite() || !b.isFinite() {
		return
	}
	if v.Largest == nil {
		v.Largest = &Errors{}
		if a.isFloat {
			v.Largest.ULP = new(uint64)
		}
	}
	if distance := a.distance(b); distance > 0 {
		v.Largest.Absolute = max(v.Largest.Absolute, distance)
		v.Largest.Relative = max(v.Largest.Relative, distance/math.Abs(b.value))
	}
	if a.isFloat {
		*v.Largest.ULP = max(*v.Largest.ULP, a.stepsTo(b))
	}
}

// String returns one line of a report.
func (d Difference) String() string {
	name := cmp.Or(d.Name, "the tensor")
	switch {
	case d.B == nil:
		return fmt.Sprintf("%s: only in A, as %s%s", name, d.A.DType, formatList(d.A.Shape))
	case d.A == nil:
		return fmt.Sprintf("%s: only in B, as %s%s", name, d.B.DType, formatList(d.B.Shape))
	}
	var facts []string
	if d.A.DType != d.B.DType {
		facts = append(facts, fmt.Sprintf("dtype %s against %s", d.A.DType, d.B.DType))
	}
	if !slices.Equal(d.A.Shape, d.B.Shape) {
		facts = append(facts, fmt.Sprintf("shape %s against %s", formatList(d.A.Shape), formatList(d.B.Shape)))
	}
	if v := d.Values; v != nil {
		facts = append(facts, fmt.Sprintf("%s of %s values differ, first at %s: %s against %s",
			withCommas(v.Count), withCommas(d.A.Size()), strings.ReplaceAll(formatList(v.Index), ",", ", "), v.A, v.B))
		if v.Largest != nil {
			facts = append(facts, "largest errors: "+v.Largest.String())
		}
	}
	if d.Cause != "" {
		facts = append(facts, "likely cause: "+d.Cause)
	}
	return name + ": " + strings.Join(facts, "; ")
}

// String returns text such as "absolute 0.5, relative 0.2, ULP 32".
func (e Errors) String() string {
	text := "absolute " + brief(e.Absolute, 3) + ", relative " + brief(e.Relative, 3)
	if e.ULP != nil {
		text += ", ULP " + withCommas(*e.ULP)
	}
	return text
}
