package tensorinterop

import (
	"encoding/binary"
	"fmt"
	"slices"
	"strings"
)

// The files of a replay buffer, as schemas/buffer.md defines them.
const (
	markerName, logPrefix                 = "buffer.arrow", "log-"
	streamSuffix, indexSuffix, openSuffix = ".arrows", ".index", ".open"
	fileSuffix                            = ".arrow"

	entryBytes, checkedBytes = 48, 40
)

// planeTypes are numbered as in an index, from the narrowest.
var planeTypes = []DType{Bool, Uint8, Float32}

// entry says where in its segment one write is.
type entry struct {
	time, writer, position  uint64
	size, row, rows, planes uint32
}

func (e entry) bytes() []byte {
	data := make([]byte, 0, entryBytes)
	for _, field := range []uint64{e.time, e.writer, e.position} {
		data = binary.LittleEndian.AppendUint64(data, field)
	}
	for _, field := range []uint32{e.size, e.row, e.rows, e.planes} {
		data = binary.LittleEndian.AppendUint32(data, field)
	}
	return binary.LittleEndian.AppendUint64(data, entryCheck(data))
}

func entryCheck(data []byte) uint64 {
	var sum uint64
	for word := range slices.Chunk(data[:checkedBytes], 8) {
		sum += binary.LittleEndian.Uint64(word)
	}
	return draw(sum, 0)
}

// parseEntry is false unless the entry is sound.
func parseEntry(data []byte, segmentBytes uint64) (entry, bool) {
	long, short := binary.LittleEndian.Uint64, binary.LittleEndian.Uint32
	if len(data) < entryBytes || long(data[checkedBytes:]) != entryCheck(data) {
		return entry{}, false
	}
	e := entry{long(data), long(data[8:]), long(data[16:]), short(data[24:]), short(data[28:]), short(data[32:]), short(data[36:])}
	return e, e.position <= segmentBytes && uint64(e.size) <= segmentBytes-e.position
}

// parseIndex lets only a log end in unsound entries, which a kill or a power cut leaves.
func parseIndex(name string, index []byte, segmentBytes int64) (entries []entry, err error) {
	isTorn := false
	for data := range slices.Chunk(index, entryBytes) {
		e, isSound := parseEntry(data, uint64(segmentBytes))
		isPossible := e.rows > 0 && uint64(e.row)+uint64(e.rows) <= maxArrowRows && int(e.planes) < len(planeTypes)
		switch {
		case !isSound && strings.HasPrefix(name, logPrefix):
			isTorn = true
		case !isSound || isTorn || !isPossible:
			return nil, fmt.Errorf("it is damaged at entry %d; restore it and its segment, or delete both", len(entries))
		default:
			entries = append(entries, e)
		}
	}
	return entries, nil
}
