package gotchinterop

import (
	"github.com/sugarme/gotch"
	"github.com/sugarme/gotch/ts"

	"tensorinterop"
)

// ToNamed copies tensors into the form that VarStore.LoadWeights and ts.SaveMultiNew take.
// The caller drops them.
func ToNamed(sources []tensorinterop.Tensor, device gotch.Device) ([]ts.NamedTensor, error) {
	made := tensorGroup{device: device}
	named := make([]ts.NamedTensor, len(sources))
	for i, source := range sources {
		named[i] = ts.NamedTensor{Name: source.Name, Tensor: made.add(source, nil)}
	}
	if made.err != nil {
		return nil, made.err
	}
	return named, nil
}

// FromNamed copies what ts.LoadMulti and ts.ReadNpz return. The caller still owns the sources.
func FromNamed(sources []ts.NamedTensor) (tensors []tensorinterop.Tensor, err error) {
	tensors = make([]tensorinterop.Tensor, len(sources))
	for i, source := range sources {
		if tensors[i], err = FromTensor(source.Name, source.Tensor); err != nil {
			return nil, err
		}
	}
	return tensors, nil
}

// tensorGroup makes tensors that are dropped together. The first error drops them, and stops it.
type tensorGroup struct {
	device  gotch.Device
	tensors []*ts.Tensor
	err     error
}

func (m *tensorGroup) add(source tensorinterop.Tensor, err error) (tensor *ts.Tensor) {
	if m.err != nil {
		return nil
	}
	if m.err = err; err == nil {
		tensor, m.err = ToTensor(source, m.device)
	}
	if m.err != nil {
		m.Drop()
		return nil
	}
	m.tensors = append(m.tensors, tensor)
	return tensor
}

// Drop frees the tensors now, where the garbage collector might take long. It may be repeated.
func (m *tensorGroup) Drop() {
	for _, tensor := range m.tensors {
		tensor.Drop()
	}
}
