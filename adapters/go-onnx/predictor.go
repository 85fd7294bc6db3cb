// Package onnxinterop runs ONNX models on tensorinterop's tensors and batches, in ONNX Runtime.
// It needs cgo, and at run time ONNX Runtime's shared library, 1.31 or later; see [LibraryVariable].
//
//	net, err := onnxinterop.Open("net.onnx", onnxinterop.Options{})
//	defer net.Close()
//	outputs, err := net.Predict(tensorinterop.TensorOf("planes", planes, 1, 18, 9, 9))
//	policy, err := tensorinterop.Values[float32](outputs[0])
package onnxinterop

import (
	"errors"
	"fmt"
	"os"
	"runtime"
	"sync"

	ort "github.com/yalue/onnxruntime_go"

	"tensorinterop"
)

// ErrClosed is what a [Predictor] gives after [Predictor.Close].
var ErrClosed = errors.New("the predictor is closed")

// Options are those of [Open]. The zero value is ready to use.
type Options struct {
	// Threads is how many work on one prediction, and 0 means one for each core.
	// Choose 1 if many goroutines predict at once.
	Threads int
}

// Predictor is a loaded model. Several goroutines may use it at once.
type Predictor struct {
	// Inputs and Outputs are in the model's order. They are only to be read.
	Inputs, Outputs []Port
	// Encoding is that of the records which the model takes, or nil if its file states none.
	Encoding *tensorinterop.Encoding

	path    string
	inUse   sync.RWMutex
	session *ort.DynamicAdvancedSession
}

// Open loads an ONNX file. Call [Predictor.Close] to free its memory, which Go does not manage.
func Open(path string, options Options) (*Predictor, error) {
	if options.Threads < 0 {
		return nil, fmt.Errorf("expected Threads of 0 or more, found %d", options.Threads)
	}
	if _, err := os.Stat(path); err != nil {
		return nil, err
	}
	if err := loadLibrary(); err != nil {
		return nil, err
	}
	p := &Predictor{path: path}
	if err := p.load(options); err != nil {
		return nil, errors.Join(p.withPath(err), p.Close())
	}
	return p, nil
}

func (p *Predictor) load(options Options) (err error) {
	if p.Inputs, p.Outputs, err = readPorts(p.path); err != nil {
		return fmt.Errorf("%w; `interop convert` writes other models as ONNX", err)
	}
	settings, err := ort.NewSessionOptions()
	if err != nil {
		return err
	}
	defer settings.Destroy()
	if err := settings.SetIntraOpNumThreads(options.Threads); err != nil {
		return err
	}
	p.session, err = ort.NewDynamicAdvancedSession(p.path, namesOf(p.Inputs), namesOf(p.Outputs), settings)
	if err != nil {
		return err
	}
	described, err := readDescription(p.session)
	p.Encoding = described.Encoding
	described.nameAxes(p.Inputs)
	return err
}

// Predict returns every output, in the model's order and in memory that the caller owns.
// The inputs go by their names, or by their order if none has a name. They are never converted.
func (p *Predictor) Predict(inputs ...tensorinterop.Tensor) ([]tensorinterop.Tensor, error) {
	inputs, err := arrange(p.Inputs, inputs)
	if err != nil {
		return nil, p.withPath(err)
	}
	outputs, err := p.run(inputs)
	return outputs, p.withPath(err)
}

func (p *Predictor) run(inputs []tensorinterop.Tensor) (outputs []tensorinterop.Tensor, err error) {
	p.inUse.RLock()
	defer p.inUse.RUnlock()
	if p.session == nil {
		return nil, ErrClosed
	}
	var lent runtime.Pinner
	defer lent.Unpin()
	values := make([]ort.Value, len(p.Inputs)+len(p.Outputs))
	defer destroy(values)
	given, results := values[:len(p.Inputs)], values[len(p.Inputs):]
	for i, tensor := range inputs {
		if given[i], err = toValue(tensor, &lent); err != nil {
			return nil, err
		}
	}
	for i, port := range p.Outputs {
		// The binding can allocate any output but a scalar.
		if len(port.Shape) == 0 {
			zero := tensorinterop.Tensor{DType: port.DType, Data: make([]byte, port.DType.Width())}
			if results[i], err = toValue(zero, &lent); err != nil {
				return nil, err
			}
		}
	}
	if err := p.session.Run(given, results); err != nil {
		return nil, err
	}
	for i, port := range p.Outputs {
		outputs = append(outputs, elements[port.DType].toTensor(port.Name, results[i]))
	}
	return outputs, nil
}

// Close waits for predictions that are under way, and frees the model. It may be called again.
func (p *Predictor) Close() error {
	p.inUse.Lock()
	defer p.inUse.Unlock()
	session := p.session
	if p.session = nil; session == nil {
		return nil
	}
	return session.Destroy()
}

func (p *Predictor) withPath(err error) error {
	if err == nil {
		return nil
	}
	return fmt.Errorf("%s: %w", p.path, err)
}
