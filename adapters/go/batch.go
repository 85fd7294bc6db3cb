package tensorinterop

import (
	"maps"
	"slices"
	"strings"
)

// Batch holds rows as a network takes them, in memory that the caller owns. Examples and sequences
// fill Inputs, Targets and Masks. Records fill the flat, row-major floats from Planes to OutcomeMask.
type Batch struct {
	// Inputs and Targets are [n,...], named after their columns. From a [Loader] they are float32 or
	// int64, and sequences have time as their last axis.
	Inputs, Targets []Tensor
	// Masks go by the name of what they mask, and are 0 where a value or a step does not count.
	Masks map[string]Tensor

	Planes []float32
	// Policy is 0 for an illegal move, and where it is no label.
	Policy []float32
	// PolicyMask is 1 where the policy is a label, and otherwise 0. Nil means all ones.
	PolicyMask []float32
	// Legal has the shape of Policy, and is nil unless the encoding is "lc0".
	Legal []bool
	// Outcome is 0 where it is unknown.
	Outcome []float32
	// OutcomeMask is 1 where the outcome is known, and otherwise 0.
	OutcomeMask []float32

	Extras []ExtraColumn

	// PlanesShape is C, H and W. A [Writer] does not need it.
	PlanesShape [3]int
	// Index and Symmetry, from a [Loader], say which rows these are and how each was turned.
	Index    []int
	Symmetry []Symmetry

	stored *storedLabels
}

// Len returns the number of rows.
func (b *Batch) Len() int {
	if len(b.Inputs) > 0 {
		return b.Inputs[0].Shape[0]
	}
	return len(b.Outcome)
}

// arrange takes the tensors of examples, which are by the names of their columns.
func (b *Batch) arrange(roles Roles, tensors map[string]Tensor) {
	for _, name := range roles.Inputs {
		b.Inputs = append(b.Inputs, tensors[name])
	}
	for _, name := range roles.Targets {
		b.Targets = append(b.Targets, tensors[name])
	}
	b.Masks = map[string]Tensor{}
	for masked, name := range roles.Masks {
		b.Masks[masked] = tensors[name]
	}
}

// Tensors returns views of the inputs, targets and masks. For records those are planes [n,C,H,W],
// policy [n,A], outcome [n], outcome_mask [n], policy_mask [n] and, if the batch has it, legal [n,A].
func (b *Batch) Tensors() []Tensor {
	if len(b.Inputs) > 0 {
		masks := slices.SortedFunc(maps.Values(b.Masks), func(x, y Tensor) int { return strings.Compare(x.Name, y.Name) })
		return slices.Concat(b.Inputs, b.Targets, slices.CompactFunc(masks, func(x, y Tensor) bool { return x.Name == y.Name }))
	}
	rows, moves := b.Len(), len(b.Policy)/max(b.Len(), 1)
	tensors := []Tensor{
		TensorOf("planes", b.Planes, append([]int{rows}, b.PlanesShape[:]...)...),
		TensorOf("policy", b.Policy, rows, moves),
		TensorOf("outcome", b.Outcome),
		TensorOf("outcome_mask", b.OutcomeMask, rows),
		TensorOf("policy_mask", orOnes(b.PolicyMask, rows), rows),
	}
	if b.Legal != nil {
		tensors = append(tensors, TensorOf("legal", b.Legal, rows, moves))
	}
	return tensors
}

// extraAt takes the index of a column in the dataset, for a batch that has every column.
func (b *Batch) extraAt(index int) ExtraColumn { return b.Extras[index-coreColumns] }

// ExtraColumn is one batch of a column that is no input, target or mask.
type ExtraColumn struct {
	Column
	// Rows holds each record's value, or nil if it is null. Numbers are little-endian,
	// booleans are bits with the lowest first, and strings are UTF-8.
	Rows [][]byte
}

// ExtraOf copies values, for a [Writer]. The shape is that of one record's, and empty for a scalar.
func ExtraOf[T Element](name string, values []T, shape ...int) ExtraColumn {
	extra := ExtraColumn{Column: Column{name, dtypeOf[T](), shape}}
	for row := range slices.Chunk(values, max(extra.Size(), 1)) {
		switch {
		case extra.DType != Bool:
			extra.Rows = append(extra.Rows, slices.Clone(bytesOf(row)))
		case len(row) == extra.Size():
			extra.Rows = append(extra.Rows, packBits(bytesOf(row)))
		default:
			// Packing could hide that the row is short. The writer refuses an empty one.
			extra.Rows = append(extra.Rows, []byte{})
		}
	}
	return extra
}

// Tensor copies a column of numbers or booleans into a tensor [n,...]. A null becomes 0.
func (e ExtraColumn) Tensor() (Tensor, error) {
	tensor := Tensor{Name: e.Name, DType: e.DType, Shape: append([]int{len(e.Rows)}, e.Shape...)}
	for _, value := range e.Rows {
		if value == nil {
			value = make([]byte, e.valueBytes())
		}
		if e.DType == Bool {
			tensor.Data = appendBytesOfBits(tensor.Data, value, 0, min(e.Size(), 8*len(value)))
		} else {
			tensor.Data = append(tensor.Data, value...)
		}
	}
	return tensor, tensor.Check()
}
