package tensorinterop

import (
	"encoding/binary"
	"fmt"
	"slices"
)

const absent, present = 0, 1

// appendCell appends the canonical bytes of one record's value in the column at index.
func appendCell(cell []byte, batch *Batch, row, index int, column Column) ([]byte, error) {
	size := column.Size()
	switch index {
	case planesColumn:
		return appendNarrowed(cell, batch.Planes[row*size:][:size], column.DType)
	case policyColumn:
		policy := batch.Policy[row*size:][:size]
		if batch.PolicyMask != nil && batch.PolicyMask[row] != 1 {
			isZero := !slices.ContainsFunc(policy, func(value float32) bool { return value != 0 })
			if _, err := isKnown(batch.PolicyMask[row], isZero); err != nil {
				return nil, err
			}
		}
		return appendNarrowed(cell, policy, Float32)
	case outcomeColumn:
		known, err := isKnown(batch.OutcomeMask[row], batch.Outcome[row] == 0)
		if !known {
			return append(cell, absent), err
		}
		return appendNarrowed(append(cell, present), batch.Outcome[row:][:1], Float32)
	}
	return appendValue(cell, batch.extraAt(index).Rows[row], column), nil
}

// appendValue appends the cell of a value in the form of [ExtraColumn.Rows].
func appendValue(cell, value []byte, column Column) []byte {
	if value == nil {
		return append(cell, absent)
	}
	if len(column.Shape) == 0 {
		cell = append(cell, present)
	}
	if column.DType.isText() {
		cell = binary.LittleEndian.AppendUint32(cell, uint32(len(value)))
	}
	return append(cell, value...)
}

// valueIn is the inverse of appendValue, and returns a view.
func valueIn(cell []byte, column Column) []byte {
	switch {
	case len(column.Shape) > 0:
		return cell
	case cell[0] == absent:
		return nil
	case column.DType.isText():
		return cell[1+4:]
	}
	return cell[1:]
}

// isKnown interprets a mask, which may hide nothing but a zero.
func isKnown(mask float32, valueIsZero bool) (bool, error) {
	if mask != 1 && !(mask == 0 && valueIsZero) {
		return false, fmt.Errorf("expected a mask of 1, or of 0 over a zero, found %v", mask)
	}
	return mask == 1, nil
}

// appendBytesOfBits appends count bits from the offset first, each as a byte of 0 or 1.
func appendBytesOfBits(data, bits []byte, first, count int) []byte {
	for bit := first; bit < first+count; bit++ {
		data = append(data, bits[bit/8]>>(bit%8)&1)
	}
	return data
}

// packBits is the inverse of appendBytesOfBits.
func packBits(data []byte) []byte {
	bits := make([]byte, (len(data)+7)/8)
	for bit, value := range data {
		bits[bit/8] |= value << (bit % 8)
	}
	return bits
}
