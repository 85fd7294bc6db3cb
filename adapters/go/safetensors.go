package tensorinterop

import (
	"bytes"
	"encoding/binary"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"math"
	"os"
	"slices"
	"unicode/utf8"
)

var safetensorsNames = map[DType]string{
	Bool: "BOOL", Int8: "I8", Int16: "I16", Int32: "I32", Int64: "I64",
	Uint8: "U8", Uint16: "U16", Uint32: "U32", Uint64: "U64",
	Float16: "F16", BFloat16: "BF16", Float32: "F32", Float64: "F64", Complex64: "C64",
}

const safetensorsMetadata = "__metadata__"

type safetensorsEntry struct {
	DType   string `json:"dtype"`
	Shape   []int  `json:"shape"`
	Offsets []int  `json:"data_offsets"`
	name    string
}

// ReadTensors reads a safetensors file. The tensors are in the file's order, and are views
// of one buffer that the caller owns.
func ReadTensors(path string) ([]Tensor, error) {
	file, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	tensors, err := readSafetensors(file)
	return tensors, withName(path, err)
}

func readSafetensors(file *os.File) ([]Tensor, error) {
	info, err := file.Stat()
	if err != nil {
		return nil, err
	}
	// A pipe has no size, so it is taken at its word until it ends.
	size, sized := uint64(math.MaxInt), info.Mode().IsRegular()
	if sized {
		size = uint64(info.Size())
	}
	header, err := readSafetensorsHeader(file, size)
	if err != nil {
		return nil, err
	}
	entries, err := parseSafetensorsHeader(header)
	if err != nil {
		return nil, fmt.Errorf("reading its safetensors header: %w", err)
	}
	room := int(min(size-8-uint64(len(header)), math.MaxInt))
	tensors, total, err := declaredTensors(entries, room)
	if err != nil {
		return nil, err
	}
	var data []byte
	if !sized {
		data, err = io.ReadAll(io.LimitReader(file, int64(total)+1))
		room = len(data)
	} else if total == room {
		data = make([]byte, total)
		_, err = io.ReadFull(file, data)
	}
	if err != nil {
		return nil, err
	}
	if total != room {
		return nil, fmt.Errorf("its tensors take %d bytes, but it has %d", total, room)
	}
	for i, entry := range entries {
		tensors[i].Data = slices.Clip(data[entry.Offsets[0]:entry.Offsets[1]])
	}
	if err := checkTensors(tensors); err != nil {
		return nil, err
	}
	return tensors, nil
}

func readSafetensorsHeader(file io.Reader, size uint64) ([]byte, error) {
	start, err := io.ReadAll(io.LimitReader(file, 8))
	if err != nil {
		return nil, err
	}
	if len(start) < 8 || binary.LittleEndian.Uint64(start) > size-8 {
		return nil, fmt.Errorf("expected a whole safetensors file, found one that starts with %q; "+
			"`interop convert` makes one from other formats", start)
	}
	length := binary.LittleEndian.Uint64(start)
	if err := checkLimit("bytes in a safetensors header", length, maxSafetensorsHeaderBytes); err != nil {
		return nil, err
	}
	header := make([]byte, length)
	_, err = io.ReadFull(file, header)
	return header, err
}

// declaredTensors sorts the entries, and returns their tensors without values, and the bytes that those take.
func declaredTensors(entries []safetensorsEntry, room int) (tensors []Tensor, at int, err error) {
	slices.SortStableFunc(entries, func(a, b safetensorsEntry) int { return slices.Compare(a.Offsets, b.Offsets) })
	tensors = make([]Tensor, len(entries))
	for i, entry := range entries {
		first, end := entry.Offsets[0], entry.Offsets[1]
		if first != at || end < first || end > room {
			return nil, 0, fmt.Errorf("%q: expected bytes from %d to at most %d, found %d to %d",
				entry.name, at, room, first, end)
		}
		tensors[i], at = Tensor{Name: entry.name, Shape: entry.Shape}, end
		for dtype, name := range safetensorsNames {
			if name == entry.DType {
				tensors[i].DType = dtype
			}
		}
		if tensors[i].DType == "" {
			return nil, 0, fmt.Errorf("%q has the type %q, which is not read here; cast it", entry.name, entry.DType)
		}
		if err := tensors[i].checkBytes(end - first); err != nil {
			return nil, 0, err
		}
	}
	return tensors, at, nil
}

// parseSafetensorsHeader goes token by token, since a map would lose the order and hide a repeated name.
func parseSafetensorsHeader(header []byte) (entries []safetensorsEntry, err error) {
	decoder := json.NewDecoder(bytes.NewReader(header))
	if opening, _ := decoder.Token(); opening != json.Delim('{') || !json.Valid(header) || !utf8.Valid(header) {
		return nil, errors.New("it is not a JSON object")
	}
	for decoder.More() {
		name, err := decoder.Token()
		if err != nil {
			return nil, err
		}
		if name == safetensorsMetadata {
			err = decoder.Decode(new(json.RawMessage))
		} else {
			entry := safetensorsEntry{name: name.(string)}
			if err = decoder.Decode(&entry); err == nil && (entry.Shape == nil || len(entry.Offsets) != 2) {
				err = errors.New("expected a shape and two data_offsets")
			}
			entries = append(entries, entry)
		}
		if err != nil {
			return nil, fmt.Errorf("%q: %w", name, err)
		}
	}
	return entries, nil
}
