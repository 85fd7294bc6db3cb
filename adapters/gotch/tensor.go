// Package gotchinterop moves the tensors and batches of tensorinterop into gotch,
// and tensors back. Each is copied once, and then once more if it goes to or comes from a GPU.
//
// Bad input is an error, and never ends the process.
package gotchinterop

import (
	"errors"
	"fmt"
	"runtime"
	"unsafe"

	"github.com/sugarme/gotch"
	"github.com/sugarme/gotch/ts"

	"tensorinterop"
)

var kinds = map[tensorinterop.DType]gotch.DType{
	tensorinterop.Bool: gotch.Bool, tensorinterop.Uint8: gotch.Uint8,
	tensorinterop.Int8: gotch.Int8, tensorinterop.Int16: gotch.Int16,
	tensorinterop.Int32: gotch.Int, tensorinterop.Int64: gotch.Int64,
	tensorinterop.Float16: gotch.Half, tensorinterop.BFloat16: gotch.BFloat16,
	tensorinterop.Float32: gotch.Float, tensorinterop.Float64: gotch.Double,
	tensorinterop.Complex64: gotch.ComplexFloat,
}

// ToTensor copies a tensor into memory that libtorch owns. The caller drops the result.
func ToTensor(source tensorinterop.Tensor, device gotch.Device) (*ts.Tensor, error) {
	if err := source.Check(); err != nil {
		return nil, err
	}
	kind, ok := kinds[source.DType]
	if !ok {
		return nil, fmt.Errorf("%v: gotch has no %s; cast it to a signed type", source, source.DType)
	}
	defer stayOnThread()()
	// gotch's own constructors copy twice.
	tensor, err := empty(source.Shape, kind)
	if err != nil {
		return nil, err
	}
	memory, err := memoryOf(tensor, len(source.Data))
	if err != nil {
		return nil, errors.Join(err, tensor.Drop())
	}
	copy(memory, source.Data)
	if device == gotch.CPU {
		return tensor, nil
	}
	return tensor.To(device, true)
}

// FromTensor copies a tensor with any strides, on any device. The caller still owns the source.
func FromTensor(name string, source *ts.Tensor) (tensorinterop.Tensor, error) {
	tensor, err := fromTensor(source)
	if err != nil {
		return tensorinterop.Tensor{}, fmt.Errorf("tensor %q: %w", name, err)
	}
	tensor.Name = name
	return tensor, nil
}

func fromTensor(source *ts.Tensor) (tensor tensorinterop.Tensor, err error) {
	if source == nil || source.Ctensor() == nil {
		return tensor, errors.New("it is nil or has been dropped")
	}
	// gotch does not keep an argument from its finalizer while libtorch uses it.
	defer runtime.KeepAlive(source)
	defer stayOnThread()()
	if defined, err := source.Defined(); !defined {
		return tensor, errors.Join(errors.New("it is undefined"), err)
	}
	found := source.DType()
	for dtype, kind := range kinds {
		if kind == found {
			tensor.DType = dtype
		}
	}
	if tensor.DType == "" {
		return tensor, fmt.Errorf("its type, %v, cannot be exchanged; cast it", found)
	}
	sizes, err := source.Size()
	if err != nil {
		return tensor, err
	}
	for _, size := range sizes {
		tensor.Shape = append(tensor.Shape, int(size))
	}
	plain, err := plainView(source)
	if err != nil {
		return tensor, err
	}
	defer plain.Drop()
	memory, err := memoryOf(plain, tensor.Size()*tensor.DType.Width())
	tensor.Data = append([]byte{}, memory...)
	return tensor, err
}

// plainView returns a new handle whose memory holds the values as they read, row-major.
// It is a copy only if the source is not so.
func plainView(source *ts.Tensor) (*ts.Tensor, error) {
	view, err := source.To(gotch.CPU, false)
	for _, step := range []func(*ts.Tensor, bool) (*ts.Tensor, error){
		(*ts.Tensor).ResolveConj, (*ts.Tensor).ResolveNeg, (*ts.Tensor).Contiguous,
	} {
		if err == nil {
			view, err = step(view, true)
		}
	}
	return view, err
}

func empty(shape []int, kind gotch.DType) (*ts.Tensor, error) {
	if len(shape) == 0 {
		// gotch panics on a shape with no axis.
		one, err := ts.Empty([]int64{1}, kind, gotch.CPU)
		if err != nil {
			return nil, err
		}
		return one.Squeeze(true)
	}
	sizes := make([]int64, len(shape))
	for i, size := range shape {
		sizes[i] = int64(size)
	}
	return ts.Empty(sizes, kind, gotch.CPU)
}

// memoryOf returns a view that is valid until the tensor is dropped or collected.
func memoryOf(tensor *ts.Tensor, size int) ([]byte, error) {
	start, err := tensor.DataPtr()
	if err != nil {
		return nil, err
	}
	return unsafe.Slice((*byte)(start), size), nil
}

// stayOnThread returns its undoing. gotch keeps libtorch's last error per thread, and fetches
// it in a second call, which would miss it if the goroutine had moved.
func stayOnThread() func() {
	runtime.LockOSThread()
	return runtime.UnlockOSThread
}
