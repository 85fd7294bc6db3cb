package tensorinterop

import (
	"errors"
	"fmt"

	flatbuffers "github.com/google/flatbuffers/go"
)

// Positions in the vtables of Arrow's tables.
const (
	footerSchema, footerDictionaries, footerBatches = 6, 8, 10
	messageHeader, messageMetadata                  = 8, 12
	batchLength, batchNodes, batchBuffers           = 4, 6, 8
	batchCompression, batchVariadicCounts           = 10, 12
	schemaEndianness, schemaFields, schemaMetadata  = 4, 6, 8
	fieldName, fieldTypeTag, fieldType              = 4, 8, 10
	fieldChildren, fieldMetadata                    = 14, 16
	entryKey, entryValue                            = 4, 6
	// A timestamp has its zone here, and a union its codes.
	typeList = 6
)

const timestampTag, unionTag = 10, 14

// table is a part of an Arrow header. As in the library that it wraps, a fault is a panic.
type table struct{ flatbuffers.Table }

// errorPanic is a panic with a message of its own, which recoverAsError turns back into an error.
type errorPanic struct{ error }

func panicOnError(err error) {
	if err != nil {
		panic(errorPanic{err})
	}
}

func rootOf(data []byte) *table {
	return &table{flatbuffers.Table{Bytes: data, Pos: flatbuffers.GetUOffsetT(data)}}
}

func (t *table) tableAt(position flatbuffers.UOffsetT) *table {
	return &table{flatbuffers.Table{Bytes: t.Bytes, Pos: t.Indirect(position)}}
}

func (t *table) child(field flatbuffers.VOffsetT) *table {
	return t.tableAt(t.Pos + flatbuffers.UOffsetT(t.Offset(field)))
}

// vector finds a list whose entries take width bytes each.
func (t *table) vector(field flatbuffers.VOffsetT, width int) (first flatbuffers.UOffsetT, count int) {
	if offset := flatbuffers.UOffsetT(t.Offset(field)); offset != 0 {
		first, count = t.Vector(offset), t.VectorLen(offset)
	}
	if count < 0 || count > len(t.Bytes)/width {
		panic(fmt.Sprintf("a header of %d bytes claims %d entries", len(t.Bytes), count))
	}
	return first, count
}

// integers returns a list of structs, each of so many int64 values, end to end.
func (t *table) integers(field flatbuffers.VOffsetT, each int) []int64 {
	first, count := t.vector(field, 8*each)
	values := make([]int64, count*each)
	for i := range values {
		values[i] = t.GetInt64(first + flatbuffers.UOffsetT(8*i))
	}
	return values
}

// headerSize counts what arrow-go would copy out of a header. That can far exceed the header itself,
// because its parts may point at one string many times, or at each other.
type headerSize struct{ fields, bytes int }

func (c *headerSize) schema(schema *table) {
	if schema.GetInt16Slot(schemaEndianness, 0) != 0 {
		panicOnError(errors.New("expected little-endian values, found big-endian ones"))
	}
	c.metadata(schema, schemaMetadata)
	c.children(schema, schemaFields, 0)
}

func (c *headerSize) children(parent *table, list flatbuffers.VOffsetT, depth int) {
	first, count := parent.vector(list, 4)
	c.fields += count
	panicOnError(checkLimit("fields in a schema", c.fields, maxFields))
	for i := range count {
		panicOnError(checkLimit("levels of nesting in a column", depth, maxNesting))
		field := parent.tableAt(first + flatbuffers.UOffsetT(4*i))
		c.list(field, fieldName, 1)
		c.metadata(field, fieldMetadata)
		if tag := field.GetByteSlot(fieldTypeTag, 0); tag == timestampTag || tag == unionTag {
			c.list(field.child(fieldType), typeList, 1)
		}
		c.children(field, fieldChildren, depth+1)
	}
}

func (c *headerSize) metadata(parent *table, list flatbuffers.VOffsetT) {
	// Two empty strings take 32 bytes.
	c.list(parent, list, 32)
	first, count := parent.vector(list, 4)
	for i := range count {
		entry := parent.tableAt(first + flatbuffers.UOffsetT(4*i))
		c.list(entry, entryKey, 1)
		c.list(entry, entryValue, 1)
	}
}

func (c *headerSize) list(parent *table, field flatbuffers.VOffsetT, bytesEach int) {
	_, count := parent.vector(field, 1)
	total := int64(c.bytes) + int64(count)*int64(bytesEach)
	panicOnError(checkLimit("bytes of names and metadata", total, maxHeaderBytes))
	c.bytes = int(total)
}
