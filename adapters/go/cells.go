package tensorinterop

import (
	"encoding/binary"
	"errors"
	"fmt"
	"math"
)

const absent, present = 0, 1

// appendCell appends the canonical bytes of one record's value in the column at index.
func appendCell(cell []byte, batch *Batch, row, index int, column Column) ([]byte, error) {
	size := column.Size()
	switch index {
	case planesColumn:
		return appendNarrowed(cell, batch.Planes[row*size:][:size], column.DType)
	case policyColumn:
		return appendNarrowed(cell, batch.Policy[row*size:][:size], Float32)
	case outcomeColumn:
		known, err := isKnown(batch.OutcomeMask[row], batch.Outcome[row] == 0)
		if !known {
			return append(cell, absent), err
		}
		return appendNarrowed(append(cell, present), batch.Outcome[row:][:1], Float32)
	}
	return appendValue(cell, batch.Extras[index-coreColumns].Rows[row], column), nil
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

func appendNarrowed(cell []byte, values []float32, dtype DType) ([]byte, error) {
	switch dtype {
	case Bool:
		return appendBits(cell, values)
	case Uint8:
		for _, value := range values {
			if math.Float32bits(float32(byte(value))) != math.Float32bits(value) {
				return nil, fmt.Errorf("%v is no uint8", value)
			}
			cell = append(cell, byte(value))
		}
	default:
		cell = append(cell, bytesOf(values)...)
	}
	return cell, nil
}

func appendBits(cell []byte, values []float32) ([]byte, error) {
	const one = 0x3F800000
	var wrong uint32
	// bit is 1 for 1.0 and 0 for 0.0, and notes any other value in wrong.
	bit := func(value float32) uint32 {
		raw := math.Float32bits(value)
		set := raw >> 29 & 1
		wrong |= raw ^ -set&one
		return set
	}
	var padded [8]float32
	for ; len(values) > 0; values = values[8:] {
		if len(values) < 8 {
			copy(padded[:], values)
			values = padded[:]
		}
		v := (*[8]float32)(values)
		low := bit(v[0]) | bit(v[1])<<1 | bit(v[2])<<2 | bit(v[3])<<3
		cell = append(cell, byte(low|bit(v[4])<<4|bit(v[5])<<5|bit(v[6])<<6|bit(v[7])<<7))
	}
	if wrong != 0 {
		return nil, errors.New("a value is neither 0 nor 1")
	}
	return cell, nil
}

// widen converts uint8 or little-endian float32 values to floats.
func widen(data []byte, dtype DType) []float32 {
	if dtype == Uint8 {
		floats := make([]float32, len(data))
		for i, value := range data {
			floats[i] = float32(value)
		}
		return floats
	}
	floats := make([]float32, len(data)/4)
	copy(bytesOf(floats), data)
	return floats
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
