package tensorinterop

import (
	"math"
	"sync"
)

// A widener fills to with the training values of the stored ones in from.
type widener func(to, from []byte)

type realNumber interface {
	int8 | int16 | int32 | int64 | uint8 | uint16 | uint32 | uint64 | float64
}

// wideners are by the training type, and then by the stored one. A bool is a byte here.
var wideners = map[DType]map[DType]widener{
	Float32: {
		Bool: bytesToFloats, Uint8: bytesToFloats, Float16: halvesToFloats, Float32: copyValues,
		Int8: cast[int8, float32], Int16: cast[int16, float32], Int32: cast[int32, float32], Int64: cast[int64, float32],
		Uint16: cast[uint16, float32], Uint32: cast[uint32, float32], Uint64: cast[uint64, float32],
		Float64: cast[float64, float32],
	},
	Int64: {
		Int8: cast[int8, int64], Int16: cast[int16, int64], Int32: cast[int32, int64], Int64: copyValues,
		Uint8: cast[uint8, int64], Uint16: cast[uint16, int64], Uint32: cast[uint32, int64], Uint64: copyValues,
	},
}

// widened returns a tensor in a training type, which is the same one if it has that type.
func (t Tensor) widened(dtype DType) Tensor {
	if t.DType == dtype {
		return t
	}
	wide := Tensor{t.Name, dtype, t.Shape, make([]byte, t.Size()*dtype.Width())}
	wideners[dtype][t.DType](wide.Data, t.Data)
	return wide
}

func copyValues(to, from []byte) { copy(to, from) }

func cast[From realNumber, To float32 | int64](to, from []byte) {
	target := viewAs[To](to)
	for i, value := range viewAs[From](from) {
		target[i] = To(value)
	}
}

func bytesToFloats(to, from []byte) { widenBytes(viewAs[float32](to), from) }

func bitsToFloats(to, from []byte) {
	target := viewAs[float32](to)
	for i, packed := range from {
		copy(target[8*i:], unpacked[packed][:])
	}
}

func halvesToFloats(to, from []byte) {
	target, table := viewAs[uint32](to), halves()
	for i, half := range viewAs[uint16](from) {
		target[i] = table[half]
	}
}

// halves holds the bits of every float16 as a float32. A NaN keeps its sign and payload.
var halves = sync.OnceValue(func() *[1 << 16]uint32 {
	var table [1 << 16]uint32
	for half := range uint32(len(table)) {
		if value := widenFloat16(uint16(half)); math.IsNaN(value) {
			table[half] = half>>15<<31 | 0x7F800000 | half&0x3FF<<13
		} else {
			table[half] = math.Float32bits(float32(value))
		}
	}
	return &table
})
