package tensorinterop

import (
	"encoding/binary"
	"math"
)

// number is a real value of any type, in a form that compares exactly.
type number struct {
	// value is rounded for an integer past 2^53.
	value    float64
	negative bool
	// steps counts the values of its type from zero up to it, so it is an integer's magnitude.
	steps   uint64
	isFloat bool
}

// numbers reads a tensor's values. A complex one is two numbers.
type numbers struct {
	data         []byte
	dtype        DType
	width, parts int
}

func numbersOf(t Tensor) numbers {
	if t.DType == Complex64 {
		return numbers{t.Data, Float32, 4, 2}
	}
	return numbers{t.Data, t.DType, t.DType.Width(), 1}
}

func (n numbers) at(index, part int) number {
	var padded [8]byte
	copy(padded[:], n.data[(index*n.parts+part)*n.width:][:n.width])
	bits, sign := binary.LittleEndian.Uint64(padded[:]), uint64(1)<<(8*n.width-1)
	float := number{negative: bits >= sign, steps: bits &^ sign, isFloat: true}
	switch n.dtype {
	case Float16:
		float.value = widenFloat16(uint16(bits))
	case BFloat16:
		float.value = float64(math.Float32frombits(uint32(bits << 16)))
	case Float32:
		float.value = float64(math.Float32frombits(uint32(bits)))
	case Float64:
		float.value = math.Float64frombits(bits)
	case Int8, Int16, Int32, Int64:
		if bits >= sign {
			return number{value: -float64(2*sign - bits), negative: true, steps: 2*sign - bits}
		}
		fallthrough
	default:
		return number{value: float64(bits), steps: bits}
	}
	return float
}

func (a number) isFinite() bool { return math.Abs(a.value) <= math.MaxFloat64 }

// isExact reports whether value is not rounded.
func (a number) isExact() bool {
	return a.isFloat || math.Abs(a.value) < 1<<64 && uint64(math.Abs(a.value)) == a.steps
}

// is tells 0.0 from -0.0, and takes any NaN for any other.
func (a number) is(b number) bool {
	switch {
	case math.IsNaN(a.value):
		return math.IsNaN(b.value)
	case !a.isFloat && !b.isFloat:
		return a == b
	}
	return a.value == b.value && a.negative == b.negative && a.isExact() && b.isExact()
}

// distance is that of two finite numbers. For integers it is rounded only after it is taken.
func (a number) distance(b number) float64 {
	if a.isFloat || b.isFloat || a.negative != b.negative {
		return math.Abs(a.value - b.value)
	}
	return float64(a.stepsTo(b))
}

func (a number) stepsTo(b number) uint64 {
	if a.negative != b.negative {
		return a.steps + b.steps
	}
	return max(a.steps, b.steps) - min(a.steps, b.steps)
}

func widenFloat16(bits uint16) float64 {
	exponent, fraction := int(bits>>10&0x1F), float64(bits&0x3FF)
	sign := 1 - 2*float64(bits>>15)
	switch {
	case exponent == 0:
		return sign * math.Ldexp(fraction, -24)
	case exponent < 0x1F:
		return sign * math.Ldexp(1024+fraction, exponent-25)
	case fraction == 0:
		return sign * math.Inf(1)
	}
	return math.NaN()
}

// roundToFloat16 rounds to the nearest, and a tie to the even one.
func roundToFloat16(value float64) float64 {
	const largest = 65504
	_, exponent := math.Frexp(value)
	step := math.Ldexp(1, max(exponent-11, -24))
	rounded := math.RoundToEven(value/step) * step
	if math.Abs(rounded) > largest {
		return math.Copysign(math.Inf(1), value)
	}
	return rounded
}
