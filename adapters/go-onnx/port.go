package onnxinterop

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"

	ort "github.com/yalue/onnxruntime_go"

	"tensorinterop"
)

// Free is the size of an axis that may have any, such as that of the batch.
const Free = -1

// Port is an input or an output of a model.
type Port struct {
	Name  string
	DType tensorinterop.DType
	// Shape may hold [Free].
	Shape []int

	// axisNames has the names of free axes, where they are known. Axes of one name have one size.
	axisNames map[int]string
}

// String returns text such as "float32[N,18,9,9] planes".
func (p Port) String() string {
	sizes := make([]string, len(p.Shape))
	for axis, size := range p.Shape {
		if sizes[axis] = strconv.Itoa(size); size == Free {
			sizes[axis] = cmp.Or(p.axisNames[axis], "?")
		}
	}
	return fmt.Sprintf("%s[%s] %s", p.DType, strings.Join(sizes, ","), p.Name)
}

func (p Port) takes(tensor tensorinterop.Tensor) bool {
	fits := func(wanted, found int) bool { return wanted == Free || wanted == found }
	return p.DType == tensor.DType && slices.EqualFunc(p.Shape, tensor.Shape, fits)
}

// readPorts loads the model once more, since the binding does not tell a session's ports.
func readPorts(path string) (inputs, outputs []Port, err error) {
	quick, err := ort.NewSessionOptions()
	if err != nil {
		return nil, nil, err
	}
	defer quick.Destroy()
	err = errors.Join(quick.SetGraphOptimizationLevel(ort.GraphOptimizationLevelDisableAll), quick.SetIntraOpNumThreads(1))
	if err != nil {
		return nil, nil, err
	}
	taken, given, err := ort.GetInputOutputInfoWithOptions(path, quick)
	if err != nil {
		return nil, nil, err
	}
	if len(taken) == 0 || len(given) == 0 {
		return nil, nil, fmt.Errorf("expected inputs and outputs, found %d and %d", len(taken), len(given))
	}
	var ports []Port
	for _, info := range slices.Concat(taken, given) {
		dtype, ok := dtypeOf(info.DataType)
		if !ok || info.OrtValueType != ort.ONNXTypeTensor {
			return nil, nil, fmt.Errorf("expected tensors of float32, float64, integers or booleans, found %s", &info)
		}
		ports = append(ports, Port{Name: info.Name, DType: dtype, Shape: convert[int](info.Dimensions)})
	}
	return slices.Clip(ports[:len(taken)]), ports[len(taken):], nil
}

func namesOf(ports []Port) (names []string) {
	for _, port := range ports {
		names = append(names, port.Name)
	}
	return names
}

// arrange returns a tensor for each port, and checks that it fits.
func arrange(ports []Port, tensors []tensorinterop.Tensor) ([]tensorinterop.Tensor, error) {
	byName := slices.ContainsFunc(tensors, func(t tensorinterop.Tensor) bool { return t.Name != "" })
	arranged := make([]tensorinterop.Tensor, len(ports))
	for i, port := range ports {
		at := i
		if byName {
			at = slices.IndexFunc(tensors, func(t tensorinterop.Tensor) bool { return t.Name == port.Name })
		}
		if at < 0 || len(tensors) != len(ports) {
			return nil, fmt.Errorf("expected the inputs %q, found %q", ports, tensors)
		}
		arranged[i] = tensors[at]
		if !port.takes(arranged[i]) {
			return nil, fmt.Errorf("expected %v, found %v", port, arranged[i])
		}
		if err := arranged[i].Check(); err != nil {
			return nil, err
		}
	}
	return arranged, checkNamedAxes(ports, arranged)
}

// checkNamedAxes is needed because ONNX Runtime would silently repeat a batch of one.
func checkNamedAxes(ports []Port, tensors []tensorinterop.Tensor) error {
	sizes := map[string]int{}
	for i, port := range ports {
		for axis, found := range tensors[i].Shape {
			name, isNamed := port.axisNames[axis]
			if wanted, ok := sizes[name]; ok && wanted != found {
				return fmt.Errorf("expected %v with %s = %d as before, found %v", port, name, wanted, tensors[i])
			}
			if isNamed {
				sizes[name] = found
			}
		}
	}
	return nil
}
