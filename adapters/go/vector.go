package tensorinterop

import (
	"encoding/json"
	"fmt"
	"slices"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/bitutil"
	"github.com/apache/arrow-go/v18/arrow/ipc"
)

var arrowTypes = map[DType]arrow.DataType{
	Bool: arrow.FixedWidthTypes.Boolean, String: arrow.BinaryTypes.String, Binary: arrow.BinaryTypes.Binary,
	Int8: arrow.PrimitiveTypes.Int8, Uint8: arrow.PrimitiveTypes.Uint8,
	Int16: arrow.PrimitiveTypes.Int16, Uint16: arrow.PrimitiveTypes.Uint16,
	Int32: arrow.PrimitiveTypes.Int32, Uint32: arrow.PrimitiveTypes.Uint32,
	Int64: arrow.PrimitiveTypes.Int64, Uint64: arrow.PrimitiveTypes.Uint64,
	Float16: arrow.FixedWidthTypes.Float16, Float32: arrow.PrimitiveTypes.Float32,
	Float64: arrow.PrimitiveTypes.Float64,
}

// describe returns every column but the checksums.
func describe(schema *arrow.Schema) ([]Column, error) {
	var columns []Column
	for _, field := range schema.Fields() {
		if field.Name == checksumName {
			continue
		}
		column, err := columnOf(field.Name, field)
		if err != nil {
			return nil, err
		}
		columns = append(columns, column)
	}
	return columns, nil
}

// columnOf describes a field of scalars or tensors.
func columnOf(name string, field arrow.Field) (Column, error) {
	column, values := Column{Name: name}, field.Type
	// arrow-go shows a fixed-shape tensor as a fixed-size list, with the shape in metadata.
	if list, ok := field.Type.(*arrow.FixedSizeListType); ok {
		var tensor struct{ Shape, Permutation []int }
		extension, _ := field.Metadata.GetValue(ipc.ExtensionMetadataKeyName)
		err := json.Unmarshal([]byte(extension), &tensor)
		if err := checkRank(name, tensor.Shape); err != nil {
			return column, err
		}
		size, ok := product(tensor.Shape, int(list.Len()))
		fits := ok && len(tensor.Shape) > 0 && size == int(list.Len())
		if err != nil || !fits || !slices.IsSorted(tensor.Permutation) {
			return column, fmt.Errorf("%s is not a row-major fixed-shape tensor", name)
		}
		column.Shape, values = tensor.Shape, list.Elem()
	}
	for dtype, arrowType := range arrowTypes {
		if arrowType.ID() == values.ID() {
			column.DType = dtype
			return column, nil
		}
	}
	return column, fmt.Errorf("the column %s has the type %s, which the format does not allow", name, field.Type)
}

// vector is an Arrow array of scalars or tensors. For scalars, rows and values are the same.
type vector struct {
	Column
	rows, values arrow.Array
	// scaled stands in for the values of planes that are stored so.
	scaled *scaledPlanes
}

func vectorOf(column Column, rows arrow.Array) (vector, error) {
	tensors, ok := rows.(*array.FixedSizeList)
	if !ok {
		return vector{Column: column, rows: rows, values: rows}, nil
	}
	if rows.NullN()+tensors.ListValues().NullN() > 0 {
		return vector{}, fmt.Errorf("the tensor column %s has nulls", column.Name)
	}
	return vector{Column: column, rows: rows, values: tensors.ListValues()}, nil
}

func (v vector) data() []byte {
	if buffer := v.values.Data().Buffers()[1]; buffer != nil {
		return buffer.Bytes()
	}
	return nil
}

// bytes returns a view of rows whose values take whole bytes.
func (v vector) bytes(first, rows int) []byte {
	width := v.valueBytes()
	return v.data()[first*width:][:rows*width]
}

// floats widens rows of a bool, uint8 or float32 column. Nulls are left as they are stored.
func (v vector) floats(old []float32, first, rows int) []float32 {
	if v.scaled != nil {
		return v.scaled.floats(old, first, rows)
	}
	if v.DType == Bool {
		return widenBits(old, v.data(), first*v.Size(), rows*v.Size())
	}
	return widen(old, v.bytes(first, rows), v.DType)
}

func (v vector) extra(first, rows int) ExtraColumn {
	extra := ExtraColumn{v.Column, make([][]byte, rows)}
	for row := range rows {
		extra.Rows[row] = v.value([]byte{}, first+row)
	}
	return extra
}

// value copies one row into an empty buffer, in the form of [ExtraColumn.Rows].
func (v vector) value(buffer []byte, row int) []byte {
	if v.rows.IsNull(row) {
		return nil
	}
	switch values := v.values.(type) {
	case *array.String:
		return append(buffer, values.Value(row)...)
	case *array.Binary:
		return append(buffer, values.Value(row)...)
	}
	return v.appendPacked(buffer, row, 1)
}

// appendPacked appends rows of numbers. Each row of booleans starts on a byte.
func (v vector) appendPacked(packed []byte, first, rows int) []byte {
	if v.scaled != nil {
		return v.scaled.appendPacked(packed, first, rows)
	}
	if v.DType != Bool {
		return append(packed, v.bytes(first, rows)...)
	}
	data, size, width := v.data(), v.Size(), v.valueBytes()
	packed = slices.Grow(packed, rows*width)
	for row := first; row < first+rows; row++ {
		packed = append(packed, make([]byte, width)...)
		bitutil.CopyBitmap(data, row*size, size, packed[len(packed)-width:], 0)
	}
	return packed
}
