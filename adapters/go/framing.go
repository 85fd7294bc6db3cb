package tensorinterop

import (
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"math"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/ipc"
	flatbuffers "github.com/google/flatbuffers/go"
)

// Positions in the vtables of Arrow's Footer, Message, RecordBatch, Schema and Field.
const (
	footerSchema, footerBatches    = 6, 10
	messageHeader, messageMetadata = 8, 12
	batchLength                    = 4
	schemaFields, schemaMetadata   = 6, 8
	fieldChildren, fieldMetadata   = 14, 16
)

const (
	magicBytes, trailerBytes, blockBytes = 8, 4 + 6, 24
	continuation                         = "\xff\xff\xff\xff"
)

// framing reads the headers of an Arrow file, for two things that arrow-go lacks. It tells a
// batch's length only after decompressing it, and it allocates whatever a damaged header claims,
// which ends the process. Here damage is a panic, for blame to recover.
type framing struct{ *io.SectionReader }

func (f framing) read(offset, count int64) []byte {
	data := make([]byte, max(0, min(count, f.Size())))
	if _, err := f.ReadAt(data, offset); err != nil {
		panic(err)
	}
	return data
}

// messageAt returns the header of the message at an offset, or nil if none starts there.
func (f framing) messageAt(offset int64) []byte {
	prefix := f.read(offset, 8)
	size := int64(binary.LittleEndian.Uint32(prefix[4:]))
	if string(prefix[:4]) != continuation || size == 0 {
		return nil
	}
	return f.read(offset+8, size)
}

// batchLengths also checks the footer, so it comes before arrow-go sees that.
func (f framing) batchLengths() (lengths []int, err error) {
	if f.Size() < magicBytes+trailerBytes || !bytes.HasSuffix(f.read(f.Size()-trailerBytes, trailerBytes), ipc.Magic) {
		return nil, errors.New("expected a whole Arrow IPC file, which ends with ARROW1; `interop convert` makes one")
	}
	size := int64(binary.LittleEndian.Uint32(f.read(f.Size()-trailerBytes, 4)))
	footer := rootOf(f.read(f.Size()-trailerBytes-size, size))
	footer.child(footerSchema).checkSchema()
	end := int64(magicBytes + 8 + len(f.messageAt(magicBytes)))
	first, count := footer.vector(footerBatches)
	for i := range count {
		block := first + flatbuffers.UOffsetT(i*blockBytes)
		offset, headerBytes := footer.GetInt64(block), int64(footer.GetInt32(block+8))
		message := rootOf(bytes.TrimPrefix(f.read(offset, headerBytes), []byte(continuation))[4:])
		message.vector(messageMetadata)
		length := message.child(messageHeader).GetInt64Slot(batchLength, 0)
		if length < 0 || length > math.MaxInt32 {
			return nil, fmt.Errorf("batch %d claims %d rows", i, length)
		}
		lengths, end = append(lengths, int(length)), max(end, offset+headerBytes+footer.GetInt64(block+16))
	}
	if f.messageAt(end) != nil {
		return nil, errors.New("it is damaged: it has more batches than its footer lists")
	}
	return lengths, nil
}

// checkSchema compares the footer's schema, which no checksum covers, with the one that most
// writers also put at the start.
func (f framing) checkSchema(stated *arrow.Schema) error {
	message := f.messageAt(magicBytes)
	if message == nil {
		return nil
	}
	rootOf(message).child(messageHeader).checkSchema()
	stream, err := ipc.NewReader(io.NewSectionReader(f, magicBytes, f.Size()), ipc.WithBodySizeLimit(f.Size()))
	if err != nil || !stream.Schema().Equal(stated) || !stream.Schema().Metadata().Equal(stated.Metadata()) {
		return errors.New("it is damaged: its footer and its body disagree")
	}
	return nil
}

type table struct{ flatbuffers.Table }

func rootOf(data []byte) *table {
	return &table{flatbuffers.Table{Bytes: data, Pos: flatbuffers.GetUOffsetT(data)}}
}

func (t *table) tableAt(position flatbuffers.UOffsetT) *table {
	return &table{flatbuffers.Table{Bytes: t.Bytes, Pos: t.Indirect(position)}}
}

func (t *table) child(field flatbuffers.VOffsetT) *table {
	return t.tableAt(t.Pos + flatbuffers.UOffsetT(t.Offset(field)))
}

func (t *table) vector(field flatbuffers.VOffsetT) (first flatbuffers.UOffsetT, count int) {
	if offset := flatbuffers.UOffsetT(t.Offset(field)); offset != 0 {
		first, count = t.Vector(offset), t.VectorLen(offset)
	}
	if count > len(t.Bytes)/4 {
		panic(fmt.Sprintf("a header of %d bytes claims %d entries", len(t.Bytes), count))
	}
	return first, count
}

// checkSchema visits every list. Counting the fields ends any cycle among them.
func (t *table) checkSchema() {
	room := len(t.Bytes) / 4
	var visit func(parent *table, fields, metadata flatbuffers.VOffsetT)
	visit = func(parent *table, fields, metadata flatbuffers.VOffsetT) {
		parent.vector(metadata)
		first, count := parent.vector(fields)
		if room -= count; room < 0 {
			panic("its schema has no end")
		}
		for i := range count {
			visit(parent.tableAt(first+flatbuffers.UOffsetT(4*i)), fieldChildren, fieldMetadata)
		}
	}
	visit(t, schemaFields, schemaMetadata)
}
