package tensorinterop

import (
	"bytes"
	"encoding/binary"
	"encoding/json"
	"fmt"
	"unicode/utf8"
)

// WriteTensors writes a safetensors file, in the order given. It replaces an existing file
// only once the new one is whole.
func WriteTensors(path string, tensors ...Tensor) error {
	header, err := safetensorsHeader(tensors)
	if err != nil {
		return withName(path, err)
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
	header = append(header, bytes.Repeat([]byte(" "), -len(header)&7)...)
	return header, checkLimit("bytes in a safetensors header", len(header), maxSafetensorsHeaderBytes)
}
