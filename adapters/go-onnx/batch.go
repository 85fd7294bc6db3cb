package onnxinterop

import (
	"fmt"
	"slices"
	"strings"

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

// checkEncoding compares the facts that both state, but for symmetries. "raw" states none.
func checkEncoding(wanted, found tensorinterop.Encoding) error {
	if found.Name == "raw" {
		return nil
	}
	for _, fact := range []struct{ name, wanted, found string }{
		{"encoding", wanted.Name, found.Name},
		{"variant", wanted.Variant, found.Variant},
		{"first row", wanted.FirstRow, found.FirstRow},
		{"outcome", wanted.Outcome, found.Outcome},
		{"planes", strings.Join(wanted.Planes, ", "), strings.Join(found.Planes, ", ")},
	} {
		if fact.wanted != "" && fact.found != "" && fact.wanted != fact.found {
			return fmt.Errorf("expected records with the %s %s, found %s", fact.name, fact.wanted, fact.found)
		}
	}
	return nil
}
