package tensorinterop

import (
	"fmt"
	"iter"
	"math"
)

// Iterable gives the values of a tensor with one axis, in the manner of gotch's ts.Iterable.
type Iterable[T any] struct {
	index, length int
	item          func(index int) T
}

// Scalars iterates over a view of a tensor with one axis. Any other rank, and any value that T
// cannot hold exactly, is an error here and not later.
func Scalars[T int64 | float64](t Tensor) (*Iterable[T], error) {
	if err := t.Check(); err != nil {
		return nil, err
	}
	if len(t.Shape) != 1 || t.DType == Complex64 {
		return nil, fmt.Errorf("expected real numbers along one axis, found %v", t)
	}
	values, kind := numbersOf(t), dtypeOf[T]()
	for i := range t.Size() {
		if value := values.at(i, 0); kind == Int64 && !fitsInt64(value) || kind == Float64 && !value.isExact() {
			return nil, fmt.Errorf("%v: value %d is %s, which %s cannot hold", t, i, values.text(i), kind)
		}
	}
	return &Iterable[T]{length: t.Size(), item: func(index int) T {
		switch value := values.at(index, 0); {
		case value.isFloat:
			return T(value.value)
		case value.negative:
			return -T(value.steps)
		default:
			return T(value.steps)
		}
	}}, nil
}

func fitsInt64(n number) bool {
	if n.isFloat {
		return n.value == math.Trunc(n.value) && -1<<63 <= n.value && n.value < 1<<63
	}
	return n.negative || n.steps <= math.MaxInt64
}

// Iter is [Scalars] for a kind chosen at run time, as in gotch. It must be [Int64] or [Float64].
func (t Tensor) Iter(kind DType) (*Iterable[any], error) {
	switch kind {
	case Int64:
		return boxed(Scalars[int64](t))
	case Float64:
		return boxed(Scalars[float64](t))
	}
	return nil, fmt.Errorf("scalars come as int64 or float64, not as %q", kind)
}

func boxed[T any](typed *Iterable[T], err error) (*Iterable[any], error) {
	if err != nil {
		return nil, err
	}
	return &Iterable[any]{length: typed.length, item: func(index int) any { return typed.item(index) }}, nil
}

// Len returns the number of items, including those already given.
func (it *Iterable[T]) Len() int { return it.length }

// Next returns the next item. It is false after the last.
func (it *Iterable[T]) Next() (item T, ok bool) {
	if it.index == it.length {
		return item, false
	}
	it.index++
	return it.item(it.index - 1), true
}

// All yields every item from the first, whatever Next has given.
func (it *Iterable[T]) All() iter.Seq[T] {
	return func(yield func(T) bool) {
		for index := 0; index < it.length && yield(it.item(index)); index++ {
		}
	}
}
