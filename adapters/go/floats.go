package tensorinterop

import (
	"errors"
	"fmt"
	"math"
	"slices"
)

// widen converts uint8 or little-endian float32 values to floats, in the memory of old if they fit.
func widen(old []float32, data []byte, dtype DType) []float32 {
	if dtype != Uint8 {
		floats := resized(old, len(data)/4)
		copy(bytesOf(floats), data)
		return floats
	}
	floats := resized(old, len(data))
	widenBytes(floats, data)
	return floats
}

func widenBytes(floats []float32, data []byte) {
	done := 0
	if hasVectors {
		done = len(data) &^ 7
		widenEights(floats, data[:done])
	}
	for i := done; i < len(data); i++ {
		floats[i] = float32(data[i])
	}
}

// widenBits is widen for count bits from the offset first.
func widenBits(old []float32, bits []byte, first, count int) []float32 {
	floats := resized(old, count)
	if count == 0 {
		return floats
	}
	// The last byte may run on into the spare room.
	rest := floats[copy(floats, unpacked[bits[first/8]][first%8:]):cap(floats)]
	for i, packed := range bits[first/8+1 : (first+count+7)/8] {
		*(*[8]float32)(rest[8*i:]) = unpacked[packed]
	}
	return floats
}

// unpacked holds the eight bits of every byte as floats.
var unpacked = func() (table [256][8]float32) {
	for packed := range table {
		for bit := range 8 {
			table[packed][bit] = float32(packed >> bit & 1)
		}
	}
	return table
}()

// resized returns size floats with spare room after them, in the same memory if it has room.
func resized(floats []float32, size int) []float32 {
	if cap(floats) < size+spareRoom {
		return make([]float32, size, size+spareRoom)
	}
	return floats[:size]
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
	if eights := len(values) / 8; hasVectors {
		cell = slices.Grow(cell, eights+1)[:len(cell)+eights]
		wrong, values = narrowEights(cell[len(cell)-eights:], values), values[8*eights:]
	}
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
