package onnxinterop

import (
	"fmt"
	"slices"

	"tensorinterop"
)

// PredictBatch is [Predictor.Predict] for a batch of these records, and refuses them if the model
// states another encoding. The planes go to the input named "planes", or else to the first.
// Any other input takes the extra column of its name.
func (p *Predictor) PredictBatch(records *tensorinterop.Dataset, batch *tensorinterop.Batch) ([]tensorinterop.Tensor, error) {
	if p.Encoding != nil {
		if err := checkEncoding(*p.Encoding, records.Encoding); err != nil {
			return nil, p.withPath(fmt.Errorf("%w; to run it all the same, give it plain tensors", err))
		}
	}
	board := max(0, slices.Index(namesOf(p.Inputs), "planes"))
	inputs := make([]tensorinterop.Tensor, len(p.Inputs))
	for i, port := range p.Inputs {
		var err error
		if i == board {
			inputs[i] = tensorinterop.TensorOf(port.Name, batch.Planes, append([]int{batch.Len()}, batch.PlanesShape[:]...)...)
		} else if inputs[i], err = extraFor(port, batch); err != nil {
			return nil, p.withPath(err)
		}
	}
	return p.Predict(inputs...)
}

func extraFor(port Port, batch *tensorinterop.Batch) (tensorinterop.Tensor, error) {
	for _, extra := range batch.Extras {
		if extra.Name == port.Name {
			return extra.Tensor()
		}
	}
	return tensorinterop.Tensor{}, fmt.Errorf("it takes %v, which the batch lacks; ask the loader for the column %q", port, port.Name)
}

// checkEncoding compares all that bears on the planes. A fact that either leaves out may be any.
func checkEncoding(wanted, found tensorinterop.Encoding) error {
	switch {
	case wanted.Name != found.Name || wanted.Variant != found.Variant:
		return fmt.Errorf("expected records of the encoding %s, found %s", title(wanted), title(found))
	case wanted.FirstRow != "" && found.FirstRow != "" && wanted.FirstRow != found.FirstRow:
		return fmt.Errorf("expected records whose first row is %s, found %s", wanted.FirstRow, found.FirstRow)
	case wanted.Planes != nil && found.Planes != nil && !slices.Equal(wanted.Planes, found.Planes):
		return fmt.Errorf("expected records with the planes %v, found %v", wanted.Planes, found.Planes)
	}
	return nil
}

func title(encoding tensorinterop.Encoding) string {
	if encoding.Variant == "" {
		return encoding.Name
	}
	return fmt.Sprintf("%s (%s)", encoding.Name, encoding.Variant)
}
