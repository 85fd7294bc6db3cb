package tensorinterop

import (
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"slices"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/ipc"
)

const (
	magicBytes, trailerBytes = 8, 4 + 6
	continuation             = "\xff\xff\xff\xff"
)

// headerReader reads the headers of an Arrow file, for two things that arrow-go lacks. It tells a
// batch's length only after decompressing it, and it allocates whatever a damaged header claims,
// which ends the process. Here a fault is a panic, for recoverAsError to recover.
type headerReader struct{ *io.SectionReader }

// extent says where one batch is: its header at offset, and then its body.
type extent struct {
	offset, headerBytes, bodyBytes int64
	// first is the number of its first row in the file.
	first, rows int
}

func (f headerReader) read(offset, count int64) []byte {
	if offset < 0 || count < 0 || count > f.Size()-offset {
		panic(fmt.Sprintf("it has %d bytes, and claims %d from byte %d on", f.Size(), count, offset))
	}
	panicOnError(checkLimit("bytes in a header", count, maxHeaderBytes))
	data := make([]byte, count)
	_, err := f.ReadAt(data, offset)
	panicOnError(err)
	return data
}

// messageAt returns the header of the message at an offset, or nil if none starts there.
func (f headerReader) messageAt(offset int64) []byte {
	prefix := f.read(offset, 8)
	size := int64(binary.LittleEndian.Uint32(prefix[4:]))
	if string(prefix[:4]) != continuation || size == 0 {
		return nil
	}
	return f.read(offset+8, size)
}

// extents also checks the footer, so it comes before arrow-go sees that.
func (f headerReader) extents() (extents []extent) {
	if f.Size() < magicBytes+trailerBytes || !bytes.HasSuffix(f.read(f.Size()-trailerBytes, trailerBytes), ipc.Magic) {
		panicOnError(errors.New("expected a whole Arrow IPC file, which ends with ARROW1; `interop convert` makes one"))
	}
	size := int64(binary.LittleEndian.Uint32(f.read(f.Size()-trailerBytes, 4)))
	footerStart := f.Size() - trailerBytes - size
	footer := rootOf(f.read(footerStart, size))
	new(headerSize).schema(footer.child(footerSchema))
	if _, count := footer.vector(footerDictionaries, 1); count > 0 {
		panicOnError(errors.New("it has a dictionary column, which the format does not allow; cast it to its values"))
	}
	end, first := int64(magicBytes), 0
	if schema := f.messageAt(end); schema != nil {
		end += 8 + int64(len(schema))
	}
	// No checksum would notice a batch that is listed twice, out of order, or not at all.
	for block := range slices.Chunk(footer.integers(footerBatches, 3), 3) {
		at := extent{offset: block[0], headerBytes: int64(int32(block[1])), bodyBytes: block[2]}
		if at.offset < end || at.offset > end && f.messageAt(end) != nil || at.bodyBytes < 0 || at.bodyBytes > f.Size() {
			panic(fmt.Sprintf("batch %d is not where its footer says", len(extents)))
		}
		panicOnError(checkBatchLimit("bytes in a batch", at.bodyBytes, maxBuffer))
		at.first, at.rows = first, rowsOf(f.batchHeader(at))
		first += at.rows
		extents, end = append(extents, at), at.offset+at.headerBytes+at.bodyBytes
	}
	if f.messageAt(end) != nil {
		panic("it has more batches than its footer lists")
	}
	// Only the end-of-stream marker and padding may follow. More means that the values have shifted.
	if len(extents) > 0 {
		if rest := bytes.TrimPrefix(f.read(end, footerStart-end), []byte(continuation)); len(bytes.Trim(rest, "\x00")) > 0 {
			panic("its last batch does not end where its footer says")
		}
	}
	return extents
}

func (f headerReader) batchHeader(at extent) *table {
	message := rootOf(bytes.TrimPrefix(f.read(at.offset, at.headerBytes), []byte(continuation))[4:])
	new(headerSize).metadata(message, messageMetadata)
	return message.child(messageHeader)
}

func rowsOf(header *table) int {
	rows, nodes := header.GetInt64Slot(batchLength, 0), header.integers(batchNodes, 2)
	if rows < 0 || len(nodes) > 0 && nodes[0] != rows {
		panic(fmt.Sprintf("a batch claims %d rows, and its first column another number", rows))
	}
	panicOnError(checkBatchLimit("rows in a batch", rows, maxArrowRows))
	// Past this, a count times a width could overflow where arrow-go compares it with a buffer.
	if slices.ContainsFunc(nodes, func(count int64) bool { return count > 8*maxBuffer }) {
		panic(fmt.Sprintf("a column claims %d values", slices.Max(nodes)))
	}
	return int(rows)
}

// checkBuffers comes before arrow-go reads a batch.
func (f headerReader) checkBuffers(at extent) {
	header := f.batchHeader(at)
	spans, compressed := header.integers(batchBuffers, 2), header.Offset(batchCompression) != 0
	for _, count := range header.integers(batchVariadicCounts, 1) {
		if count < 0 || count > int64(len(spans)/2) {
			panic(fmt.Sprintf("a batch has %d buffers, and a column claims %d", len(spans)/2, count))
		}
	}
	var inflated int64
	for span := range slices.Chunk(spans, 2) {
		offset, length := span[0], span[1]
		if length != 0 && (offset < 0 || length < 0 || length > at.bodyBytes-offset) {
			panic(fmt.Sprintf("a batch has %d bytes, and a buffer claims %d from byte %d on", at.bodyBytes, length, offset))
		}
		if compressed && length > 0 {
			// A size of -1 marks a buffer that was left as it is.
			size := int64(binary.LittleEndian.Uint64(f.read(at.offset+at.headerBytes+offset, 8)))
			if size < -1 || size > (length-8)*zstdRatio {
				panic(fmt.Sprintf("a buffer of %d bytes claims to decompress to %d", length, size))
			}
			inflated += max(size, 0)
			panicOnError(checkBatchLimit("decompressed bytes in a batch", inflated, maxInflatedBytes))
		}
	}
	// Rows without values would take time that no size bounds.
	if int64(at.rows) > max(8*(at.bodyBytes+inflated), maxEmptyRows) {
		panic(fmt.Sprintf("a batch of %d bytes claims %d rows", at.bodyBytes+inflated, at.rows))
	}
}

// checkSchema compares the footer's schema, which no checksum covers, with the one that most
// writers also put at the start.
func (f headerReader) checkSchema(stated *arrow.Schema) error {
	if f.messageAt(magicBytes) == nil {
		return nil
	}
	if schema, _ := f.schemaAt(magicBytes); schema == nil || !schema.Equal(stated) || !schema.Metadata().Equal(stated.Metadata()) {
		return errors.New("it is damaged: its footer and its body disagree")
	}
	return nil
}

// schemaAt returns the schema that starts at an offset and the bytes that it takes, or nil if none does.
func (f headerReader) schemaAt(offset int64) (*arrow.Schema, int64) {
	message := f.messageAt(offset)
	if message == nil {
		return nil, 0
	}
	new(headerSize).schema(rootOf(message).child(messageHeader))
	// A schema has no body, but a limit of 0 would be none.
	stream, err := ipc.NewReader(io.NewSectionReader(f, offset, f.Size()), ipc.WithBodySizeLimit(1))
	if err != nil {
		return nil, 0
	}
	return stream.Schema(), 8 + int64(len(message))
}
