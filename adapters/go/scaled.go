package tensorinterop

import (
	"fmt"
	"math"
	"slices"

	"github.com/apache/arrow-go/v18/arrow"
)

// A file of scaledVersion stores its float32 planes in two columns: which points are set, and the
// value that those have in each plane.
const (
	scaledVersion                  = "3"
	planeBitsName, planeValuesName = "plane_bits", "plane_values"
)

func scaledColumns(shape []int) (bits, values Column) {
	return Column{planeBitsName, Bool, shape}, Column{planeValuesName, Float32, shape[:1]}
}

// withPlanesJoined returns the columns that those of such a file stand for.
func withPlanesJoined(stored []Column) ([]Column, error) {
	if len(stored) > 2 && len(stored[0].Shape) == 3 {
		bits, values := scaledColumns(stored[0].Shape)
		isPart := func(column Column) bool { return column.Name == bits.Name || column.Name == values.Name }
		if stored[0].String() == bits.String() && stored[1].String() == values.String() && !slices.ContainsFunc(stored[2:], isPart) {
			return append([]Column{{"planes", Float32, bits.Shape}}, stored[2:]...), nil
		}
	}
	return nil, fmt.Errorf("expected version %s to start with bool[C,H,W] %s and float32[C] %s, found %.200v",
		scaledVersion, planeBitsName, planeValuesName, fmt.Sprint(stored))
}

// scaledPlanes are the two columns of one batch.
type scaledPlanes struct{ bits, values vector }

func scaledVector(planes Column, stored arrow.RecordBatch) (_ vector, err error) {
	var scaled scaledPlanes
	bits, values := scaledColumns(planes.Shape)
	if scaled.bits, err = vectorOf(bits, columnNamed(stored, bits.Name)); err != nil {
		return vector{}, err
	}
	scaled.values, err = vectorOf(values, columnNamed(stored, values.Name))
	return vector{Column: planes, rows: scaled.bits.rows, scaled: &scaled}, err
}

// floats is [vector.floats]. Few planes have a value other than 1, so the rest are left as they widen.
func (s *scaledPlanes) floats(old []float32, first, rows int) []float32 {
	floats, points := s.bits.floats(old, first, rows), s.bits.Size()/s.values.Size()
	for plane, value := range s.values.floats(nil, first, rows) {
		if math.Float32bits(value) == math.Float32bits(1) {
			continue
		}
		for at := plane * points; at < (plane+1)*points; at++ {
			if floats[at] != 0 {
				floats[at] = value
			}
		}
	}
	return floats
}

// appendPacked is [vector.appendPacked]. The floats are made where they are to stay.
func (s *scaledPlanes) appendPacked(packed []byte, first, rows int) []byte {
	size := 4 * rows * s.bits.Size()
	packed = slices.Grow(packed, size+4*spareRoom)
	s.floats(viewAs[float32](packed[len(packed):][:size+4*spareRoom]), first, rows)
	return packed[:len(packed)+size]
}
