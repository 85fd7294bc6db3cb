package onnxinterop

import (
	"encoding/json"
	"fmt"

	ort "github.com/yalue/onnxruntime_go"

	"tensorinterop"
)

const descriptionKey = "interop.architecture"

// description is what a predictor needs of the one that tensor-interop puts in its ONNX files.
// schemas/architecture.md defines it.
type description struct {
	Encoding *tensorinterop.Encoding
	Inputs   []struct {
		Name  string
		Shape []any
	}
}

func readDescription(session *ort.DynamicAdvancedSession) (described description, err error) {
	metadata, err := session.GetModelMetadata()
	if err != nil {
		return described, err
	}
	defer metadata.Destroy()
	text, found, err := metadata.LookupCustomMetadataMap(descriptionKey)
	if !found {
		return described, err
	}
	if err := json.Unmarshal([]byte(text), &described); err != nil {
		return described, fmt.Errorf("its %s is damaged; convert the model again: %w", descriptionKey, err)
	}
	return described, nil
}

// nameAxes supplies what the binding does not tell.
func (d description) nameAxes(ports []Port) {
	for i, input := range d.Inputs[:min(len(d.Inputs), len(ports))] {
		port := &ports[i]
		if input.Name != port.Name || len(input.Shape) != len(port.Shape) {
			continue
		}
		port.axisNames = map[int]string{}
		for axis, size := range input.Shape {
			if name, ok := size.(string); ok && port.Shape[axis] == Free {
				port.axisNames[axis] = name
			}
		}
	}
}
