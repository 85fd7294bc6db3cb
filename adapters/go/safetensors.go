package tensorinterop

import (
	"bytes"
	"encoding/binary"
	"encoding/json"
	"errors"
	"fmt"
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
	file, err := os.ReadFile(path)
	if err != nil {
		return nil, err
	}
	tensors, err := parseSafetensors(file)
	return tensors, naming(path, err)
}

func parseSafetensors(file []byte) ([]Tensor, error) {
	if len(file) < 8 || binary.LittleEndian.Uint64(file) > uint64(len(file)-8) {
		return nil, fmt.Errorf("expected a whole safetensors file, found %d bytes that start with %q; "+
			"`interop convert` makes one from other formats", len(file), file[:min(8, len(file))])
	}
	start := 8 + binary.LittleEndian.Uint64(file)
	entries, err := parseSafetensorsHeader(file[8:start])
	if err != nil {
		return nil, fmt.Errorf("reading its safetensors header: %w", err)
	}
	slices.SortStableFunc(entries, func(a, b safetensorsEntry) int { return slices.Compare(a.Offsets, b.Offsets) })
	tensors, data, at := make([]Tensor, len(entries)), file[start:], 0
	for i, entry := range entries {
		first, end := entry.Offsets[0], entry.Offsets[1]
		if first != at || end < first || end > len(data) {
			return nil, fmt.Errorf("%q: expected bytes from %d to at most %d, found %d to %d",
				entry.name, at, len(data), first, end)
		}
		tensors[i], at = Tensor{Name: entry.name, Shape: entry.Shape, Data: data[first:end:end]}, end
		for dtype, name := range safetensorsNames {
			if name == entry.DType {
				tensors[i].DType = dtype
			}
		}
		if tensors[i].DType == "" {
			return nil, fmt.Errorf("%q has the type %q, which is not read here; cast it", entry.name, entry.DType)
		}
	}
	if at != len(data) {
		return nil, fmt.Errorf("its tensors take %d bytes, but it has %d", at, len(data))
	}
	if err := checkTensors(tensors); err != nil {
		return nil, err
	}
	return tensors, nil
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

// WriteTensors writes a safetensors file, in the order given. It replaces an existing file
// only once the new one is whole.
func WriteTensors(path string, tensors ...Tensor) error {
	header, err := safetensorsHeader(tensors)
	if err != nil {
		return naming(path, err)
	}
	file, err := stage(path, true)
	if err != nil {
		return err
	}
	// The buffered writer keeps its first error for commit.
	file.Write(binary.LittleEndian.AppendUint64(nil, uint64(len(header))))
	file.Write(header)
	for _, tensor := range tensors {
		file.Write(tensor.Data)
	}
	return file.commit()
}

func safetensorsHeader(tensors []Tensor) ([]byte, error) {
	if err := checkTensors(tensors); err != nil {
		return nil, err
	}
	members, at := make([][]byte, len(tensors)), 0
	for i, tensor := range tensors {
		if tensor.Name == safetensorsMetadata || !utf8.ValidString(tensor.Name) {
			return nil, fmt.Errorf("safetensors cannot hold the name %q; rename the tensor", tensor.Name)
		}
		member, err := json.Marshal(map[string]safetensorsEntry{tensor.Name: {
			DType:   safetensorsNames[tensor.DType],
			Shape:   append([]int{}, tensor.Shape...),
			Offsets: []int{at, at + len(tensor.Data)},
		}})
		if err != nil {
			return nil, err
		}
		members[i], at = member[1:len(member)-1], at+len(tensor.Data)
	}
	header := fmt.Appendf(nil, "{%s}", bytes.Join(members, []byte(",")))
	return append(header, bytes.Repeat([]byte(" "), -len(header)&7)...), nil
}
