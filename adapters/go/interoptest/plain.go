package interoptest

import (
	"encoding/binary"
	"fmt"
	"reflect"
	"slices"

	"tensorinterop"
)

// tensorFrom takes a tensor, a number, or slices or arrays of numbers within each other. A flat one
// gets the shape of like if it has as many values.
func tensorFrom(got any, like tensorinterop.Tensor) (tensorinterop.Tensor, error) {
	if tensor, ok := got.(tensorinterop.Tensor); ok {
		tensor.Name = like.Name
		return tensor, nil
	}
	tensor, value := tensorinterop.Tensor{Name: like.Name}, reflect.ValueOf(got)
	if !value.IsValid() {
		return tensor, fmt.Errorf("expected a tensor, a number or a slice of numbers, found %v", got)
	}
	element := value.Type()
	for first := value; element.Kind() == reflect.Slice || element.Kind() == reflect.Array; element = element.Elem() {
		tensor.Shape = append(tensor.Shape, first.Len())
		if first.Len() > 0 {
			first = first.Index(0)
		} else {
			first = reflect.Zero(element.Elem())
		}
	}
	if tensor.DType = tensorinterop.DType(element.Kind().String()); element.Kind() == reflect.Int {
		tensor.DType = tensorinterop.Int64
	}
	if tensor.DType.Width() == 0 {
		return tensor, fmt.Errorf("expected a tensor, a number or a slice of numbers, found %T", got)
	}
	var err error
	tensor.Data, err = appendValues(nil, value, tensor.Shape)
	if len(tensor.Shape) == 1 && tensor.Size() == like.Size() {
		tensor.Shape = slices.Clone(like.Shape)
	}
	return tensor, err
}

func appendValues(data []byte, value reflect.Value, shape []int) (_ []byte, err error) {
	switch {
	case value.Kind() == reflect.Int:
		return binary.Append(data, binary.LittleEndian, value.Int())
	case len(shape) == 0:
		return binary.Append(data, binary.LittleEndian, value.Interface())
	case value.Len() != shape[0]:
		return nil, fmt.Errorf("expected rows of one length, found %d and %d", shape[0], value.Len())
	}
	for i := 0; i < value.Len() && err == nil; i++ {
		data, err = appendValues(data, value.Index(i), shape[1:])
	}
	return data, err
}
