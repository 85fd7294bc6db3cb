package onnxinterop

import (
	"runtime"
	"unsafe"

	ort "github.com/yalue/onnxruntime_go"

	"tensorinterop"
)

// element carries tensors of one type to the binding and back.
type element struct {
	code     ort.TensorElementDataType
	toValue  func(tensorinterop.Tensor, *runtime.Pinner) (ort.Value, error)
	toTensor func(name string, value ort.Value) tensorinterop.Tensor
}

var elements = map[tensorinterop.DType]element{
	tensorinterop.Bool:    elementOf[bool](),
	tensorinterop.Int8:    elementOf[int8](),
	tensorinterop.Int16:   elementOf[int16](),
	tensorinterop.Int32:   elementOf[int32](),
	tensorinterop.Int64:   elementOf[int64](),
	tensorinterop.Uint8:   elementOf[uint8](),
	tensorinterop.Float32: elementOf[float32](),
	tensorinterop.Float64: elementOf[float64](),
}

type shared interface {
	tensorinterop.Element
	ort.TensorData
}

func elementOf[T shared]() element {
	return element{ort.TensorElementDataType(ort.GetTensorElementDataType[T]()), valueOf[T], tensorOf[T]}
}

func dtypeOf(code ort.TensorElementDataType) (tensorinterop.DType, bool) {
	for dtype, element := range elements {
		if element.code == code {
			return dtype, true
		}
	}
	return "", false
}

// toValue lends the tensor's memory to ONNX Runtime.
func toValue(tensor tensorinterop.Tensor, lent *runtime.Pinner) (ort.Value, error) {
	return elements[tensor.DType].toValue(tensor, lent)
}

func valueOf[T shared](tensor tensorinterop.Tensor, lent *runtime.Pinner) (value ort.Value, err error) {
	first := unsafe.Pointer(unsafe.SliceData(tensor.Data))
	values := unsafe.Slice((*T)(first), tensor.Size())
	if len(tensor.Shape) == 0 {
		value, err = ort.NewScalar(values[0])
	} else {
		lent.Pin(first)
		value, err = ort.NewTensor(convert[int64](tensor.Shape), values)
	}
	if err != nil {
		return nil, err
	}
	return value, nil
}

// tensorOf needs no copy, since the binding has moved the values into Go's memory.
func tensorOf[T shared](name string, value ort.Value) tensorinterop.Tensor {
	if scalar, ok := value.(*ort.Scalar[T]); ok {
		return tensorinterop.ScalarOf(name, scalar.GetData())
	}
	return tensorinterop.TensorOf(name, value.(*ort.Tensor[T]).GetData(), convert[int](value.GetShape())...)
}

func destroy(values []ort.Value) {
	for _, value := range values {
		if value != nil {
			value.Destroy()
		}
	}
}

func convert[To, From int | int64](shape []From) []To {
	converted := make([]To, len(shape))
	for axis, size := range shape {
		converted[axis] = To(size)
	}
	return converted
}
