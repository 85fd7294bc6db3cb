package tensorinterop

import "slices"

// likelyCause names the first of the usual porting mistakes that explains every value.
func likelyCause(a, b Tensor, tolerance Tolerance) string {
	left, right := numbersOf(a), numbersOf(b)
	if a.Size() == 0 || a.Size() != b.Size() || left.parts != right.parts {
		return ""
	}
	rank, sameShape := len(a.Shape), slices.Equal(a.Shape, b.Shape)
	every := func(holds func(i int) bool) bool {
		for i := range a.Size() {
			if !holds(i) {
				return false
			}
		}
		return true
	}
	// movesTo reports whether a, with its axes in this order, equals b.
	movesTo := func(axes ...int) bool {
		view := permute(a.Shape, axes)
		return slices.Equal(view.shape, b.Shape) &&
			every(func(i int) bool { return tolerance.accepts(left, view.position(i), right, i) })
	}
	axes := make([]int, rank)
	for i := range axes {
		axes[i] = i
	}
	reversed := slices.Clone(axes)
	slices.Reverse(reversed)
	columnMajor := permute(a.Shape, reversed)

	switch {
	case sameShape && movesTo(axes...):
		return "" // Only the types differ.
	case rank >= 2 && (movesTo(slices.Concat(axes[:rank-2], reversed[:2])...) || movesTo(reversed...)):
		return "transposed"
	case rank == 4 && (movesTo(0, 2, 3, 1) || movesTo(0, 3, 1, 2)):
		return "NCHW against NHWC"
	case !sameShape:
		return ""
	case every(func(i int) bool { return tolerance.accepts(left, i, right, columnMajor.position(i)) }),
		every(func(i int) bool { return tolerance.accepts(left, columnMajor.position(i), right, i) }):
		return "C against F order"
	case a.DType == b.DType && isByteSwapped(a.Data, b.Data, left.width):
		return "byte-swapped"
	case left.parts == 1 && (every(func(i int) bool { return roundsTo(left.at(i, 0), right.at(i, 0)) }) ||
		every(func(i int) bool { return roundsTo(right.at(i, 0), left.at(i, 0)) })):
		return "rounded to float16"
	}
	return ""
}

// permuted is a view of a row-major tensor with its axes in another order.
type permuted struct{ shape, strides []int }

func permute(shape, axes []int) (view permuted) {
	for _, axis := range axes {
		view.shape = append(view.shape, shape[axis])
		view.strides = append(view.strides, Column{Shape: shape[axis+1:]}.Size())
	}
	return view
}

// position returns where the view's value i lies in the tensor.
func (p permuted) position(i int) (position int) {
	for axis, size := range slices.Backward(p.shape) {
		i, position = i/size, position+i%size*p.strides[axis]
	}
	return position
}

func isByteSwapped(a, b []byte, width int) bool {
	for i := range a {
		if a[i] != b[i^(width-1)] {
			return false
		}
	}
	return true
}

func roundsTo(fine, coarse number) bool {
	fine.value = roundToFloat16(fine.value)
	return fine.isFloat && coarse.isFloat && fine.is(coarse)
}
