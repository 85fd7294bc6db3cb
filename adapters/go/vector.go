package tensorinterop

import (
	"encoding/json"
	"fmt"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/bitutil"
	"github.com/apache/arrow-go/v18/arrow/ipc"
)

var dtypes = map[arrow.Type]DType{
	arrow.BOOL: Bool, arrow.STRING: String, arrow.BINARY: Binary,
	arrow.INT8: Int8, arrow.INT16: Int16, arrow.INT32: Int32, arrow.INT64: Int64,
	arrow.UINT8: Uint8, arrow.UINT16: Uint16, arrow.UINT32: Uint32, arrow.UINT64: Uint64,
	arrow.FLOAT16: Float16, arrow.FLOAT32: Float32, arrow.FLOAT64: Float64,
}

// describe returns every column but the checksums.
func describe(schema *arrow.Schema) ([]Column, error) {
	var columns []Column
	for _, field := range schema.Fields() {
		if field.Name == "crc32c" {
			continue
		}
		column, values := Column{Name: field.Name}, field.Type
		// arrow-go shows a fixed-shape tensor as a fixed-size list, with the shape in metadata.
		if list, ok := field.Type.(*arrow.FixedSizeListType); ok {
			var tensor struct{ Shape []int }
			extension, _ := field.Metadata.GetValue(ipc.ExtensionMetadataKeyName)
			err := json.Unmarshal([]byte(extension), &tensor)
			column.Shape, values = tensor.Shape, list.Elem()
			if err != nil || len(column.Shape) == 0 || column.Size() != int(list.Len()) {
				return nil, fmt.Errorf("%s is not a fixed-shape tensor", field.Name)
			}
		}
		if column.DType = dtypes[values.ID()]; column.DType == "" {
			return nil, fmt.Errorf("records cannot hold the column %s of %s", field.Name, field.Type)
		}
		columns = append(columns, column)
	}
	return columns, nil
}

// vector is one column of an Arrow batch. For a scalar column, rows and values are the same.
type vector struct {
	Column
	rows, values arrow.Array
}

// readVectors reads one batch into memory that the garbage collector manages.
func readVectors(file *ipc.FileReader, index int, columns []Column) ([]vector, error) {
	batch, err := file.RecordBatchAt(index)
	if err != nil {
		return nil, err
	}
	vectors := make([]vector, len(columns))
	for i, column := range columns {
		rows := batch.Column(batch.Schema().FieldIndices(column.Name)[0])
		vectors[i] = vector{column, rows, rows}
		if tensors, ok := rows.(*array.FixedSizeList); ok {
			vectors[i].values = tensors.ListValues()
			if rows.NullN()+tensors.ListValues().NullN() > 0 {
				return nil, fmt.Errorf("the tensor column %s has nulls", column.Name)
			}
		}
	}
	return vectors, nil
}

func (v vector) data() []byte { return v.values.Data().Buffers()[1].Bytes() }

// bytes returns a view of rows whose values take whole bytes.
func (v vector) bytes(first, rows int) []byte {
	width := v.Size() * v.values.DataType().(arrow.FixedWidthDataType).Bytes()
	return v.data()[first*width:][:rows*width]
}

// floats copies rows of a bool, uint8 or float32 column. Nulls are left as they are stored.
func (v vector) floats(first, rows int) []float32 {
	if v.DType != Bool {
		return widen(v.bytes(first, rows), v.DType)
	}
	start, end := first*v.Size(), (first+rows)*v.Size()
	bits := v.data()[start/8 : (end+7)/8]
	floats := make([]float32, 8*len(bits))
	for i, packed := range bits {
		*(*[8]float32)(floats[8*i:]) = unpacked[packed]
	}
	return floats[start%8:][:end-start]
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

func (v vector) extra(first, rows int) ExtraColumn {
	extra := ExtraColumn{v.Column, make([][]byte, rows)}
	for row := range rows {
		if v.rows.IsValid(first + row) {
			extra.Rows[row] = v.value(first + row)
		}
	}
	return extra
}

// value copies one row. The result is never nil, since that stands for null.
func (v vector) value(row int) []byte {
	switch values := v.values.(type) {
	case *array.String:
		return append([]byte{}, values.Value(row)...)
	case *array.Binary:
		return append([]byte{}, values.Value(row)...)
	case *array.Boolean:
		packed := make([]byte, (v.Size()+7)/8)
		bitutil.CopyBitmap(v.data(), row*v.Size(), v.Size(), packed, 0)
		return packed
	}
	return append([]byte{}, v.bytes(row, 1)...)
}
