package tensorinterop

import (
	"fmt"
	"hash/crc32"
	"math"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/bitutil"
	"github.com/apache/arrow-go/v18/arrow/ipc"
	"github.com/apache/arrow-go/v18/arrow/memory"
)

// batchBuilder makes Arrow batches of canonical records from their cells.
type batchBuilder struct {
	columns []Column
	schema  *arrow.Schema
}

func newBatchBuilder(of layout) batchBuilder { return batchBuilder{of.columns, schemaOf(of, Records)} }

// schemaOf is for records, or for the mark of a buffer of them.
func schemaOf(of layout, kind Kind) *arrow.Schema {
	var fields []arrow.Field
	for _, column := range of.columns {
		fields = append(fields, fieldOf(column))
	}
	version := "2"
	if kind == Records {
		fields, version = append(fields, fieldOf(Column{Name: checksumName, DType: Uint32})), of.encoding.version()
	}
	metadata := arrow.NewMetadata([]string{kindKey, versionKey, encodingKey}, []string{string(kind), version, of.encoding.String()})
	return arrow.NewSchema(fields, &metadata)
}

func fieldOf(column Column) arrow.Field {
	values := arrowTypes[column.DType]
	if len(column.Shape) == 0 {
		return arrow.Field{Name: column.Name, Type: values, Nullable: true}
	}
	described := `"shape":` + formatList(column.Shape)
	if column.Name == "planes" {
		described += `,"dim_names":["C","H","W"]`
	}
	return arrow.Field{
		Name: column.Name,
		Type: arrow.FixedSizeListOf(int32(column.Size()), values),
		Metadata: arrow.NewMetadata(
			[]string{ipc.ExtensionTypeKeyName, ipc.ExtensionMetadataKeyName},
			[]string{"arrow.fixed_shape_tensor", "{" + described + "}"}),
	}
}

func (b batchBuilder) build(records [][][]byte) (arrow.RecordBatch, error) {
	// Only text can make a batch that no reader would accept. Each cell may gain an offset.
	var bytes int64
	for _, cells := range records {
		for _, cell := range cells {
			bytes += int64(len(cell)) + 4
		}
	}
	if err := checkLimit("bytes in a batch", bytes, maxInflatedBytes); err != nil {
		return nil, err
	}
	var arrays []arrow.Array
	checksums, values := make([]uint32, len(records)), make([][]byte, len(records))
	for i, column := range b.columns {
		for row, cells := range records {
			checksums[row] += crc32.Checksum(cells[i], castagnoli)
			values[row] = valueIn(cells[i], column)
		}
		built, err := b.array(i, ExtraColumn{column, values})
		if err != nil {
			return nil, err
		}
		arrays = append(arrays, built)
	}
	arrays = append(arrays, array.MakeFromData(arrayData(arrowTypes[Uint32], len(records), 0, nil, bytesOf(checksums))))
	return array.NewRecordBatch(b.schema, arrays, int64(len(records))), nil
}

func (b batchBuilder) array(index int, column ExtraColumn) (arrow.Array, error) {
	rows, nulls, dtype := len(column.Rows), 0, arrowTypes[column.DType]
	validity := make([]byte, (rows+7)/8)
	for row, value := range column.Rows {
		bitutil.SetBitTo(validity, row, value != nil)
		if value == nil {
			nulls++
		}
	}
	switch {
	case column.DType.isText():
		offsets, text := []int32{0}, []byte{}
		for _, value := range column.Rows {
			if text = append(text, value...); len(text) > math.MaxInt32 {
				return nil, fmt.Errorf("%d records hold over 2 GiB of %s", rows, column.Name)
			}
			offsets = append(offsets, int32(len(text)))
		}
		return array.MakeFromData(arrayData(dtype, rows, nulls, validity, bytesOf(offsets), text)), nil
	case len(column.Shape) == 0:
		return array.MakeFromData(arrayData(dtype, rows, nulls, validity, joinNumbers(column))), nil
	}
	values := []arrow.ArrayData{arrayData(dtype, rows*column.Size(), 0, nil, joinNumbers(column))}
	return array.MakeFromData(array.NewData(b.schema.Field(index).Type, rows, []*memory.Buffer{nil}, values, 0, 0)), nil
}

// joinNumbers lays rows end to end as Arrow does, with no padding between rows of booleans.
func joinNumbers(column ExtraColumn) []byte {
	size, width := column.Size(), column.valueBytes()
	data := make([]byte, len(column.Rows)*width)
	for row, value := range column.Rows {
		if column.DType != Bool {
			copy(data[row*width:], value)
		} else if value != nil {
			bitutil.CopyBitmap(value, 0, size, data, row*size)
		}
	}
	return data
}

func arrayData(dtype arrow.DataType, length, nulls int, contents ...[]byte) arrow.ArrayData {
	buffers := make([]*memory.Buffer, len(contents))
	for i, content := range contents {
		if content != nil {
			buffers[i] = memory.NewBufferBytes(content)
		}
	}
	return array.NewData(dtype, length, buffers, nil, nulls, 0)
}
