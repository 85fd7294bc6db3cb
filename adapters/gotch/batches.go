package gotchinterop

import (
	"iter"

	"github.com/sugarme/gotch"
	"github.com/sugarme/gotch/ts"

	"tensorinterop"
)

// Batch holds records, examples or sequences as tensors. It keeps them from the garbage collector until Drop.
type Batch struct {
	// Inputs and Targets are in the order of the dataset's roles, or of the loader's options. Those of
	// records are Planes, and Policy and Outcome.
	Inputs, Targets []*ts.Tensor
	// Masks go by the name of what they mask.
	Masks map[string]*ts.Tensor

	// These are nil but for records. Planes are [n,C,H,W], Policy [n,A], and Outcome and the masks [n].
	// All are float32.
	Planes, Policy, Outcome, OutcomeMask, PolicyMask *ts.Tensor
	// Legal is bool [n,A], and nil unless the encoding is "lc0".
	Legal *ts.Tensor
	// Extras are [n,...] in their own types, with 0 for a null. Columns of text are left out.
	Extras map[string]*ts.Tensor
	tensorGroup
}

// ToBatch copies a batch. The caller drops the result.
func ToBatch(source *tensorinterop.Batch, device gotch.Device) (*Batch, error) {
	b := &Batch{Masks: map[string]*ts.Tensor{}, Extras: map[string]*ts.Tensor{}, tensorGroup: tensorGroup{device: device}}
	if len(source.Inputs) == 0 {
		b.addRecords(source)
	}
	for _, tensor := range source.Inputs {
		b.Inputs = append(b.Inputs, b.add(tensor, nil))
	}
	for _, tensor := range source.Targets {
		b.Targets = append(b.Targets, b.add(tensor, nil))
	}
	for masked, tensor := range source.Masks {
		b.Masks[masked] = b.add(tensor, nil)
	}
	for _, extra := range source.Extras {
		if extra.DType != tensorinterop.String && extra.DType != tensorinterop.Binary {
			b.Extras[extra.Name] = b.add(extra.Tensor())
		}
	}
	if b.err != nil {
		return nil, b.err
	}
	return b, nil
}

func (b *Batch) addRecords(source *tensorinterop.Batch) {
	fields := []**ts.Tensor{&b.Planes, &b.Policy, &b.Outcome, &b.OutcomeMask, &b.PolicyMask, &b.Legal}
	for i, tensor := range source.Tensors() {
		*fields[i] = b.add(tensor, nil)
	}
	b.Inputs, b.Targets = []*ts.Tensor{b.Planes}, []*ts.Tensor{b.Policy, b.Outcome}
	b.Masks["policy"], b.Masks["outcome"] = b.PolicyMask, b.OutcomeMask
}

// SequenceBatch holds padded sequences as tensors. It keeps them from the garbage collector until Drop.
type SequenceBatch struct {
	Features, Labels []Stream
	tensorGroup
}

// Stream is one input or output, with time as its last axis. Mask is nil if every step counts.
type Stream struct{ Values, Mask *ts.Tensor }

// ToSequenceBatch copies a batch of sequences. The caller drops the result.
func ToSequenceBatch(source *tensorinterop.SequenceBatch, device gotch.Device) (*SequenceBatch, error) {
	b := &SequenceBatch{tensorGroup: tensorGroup{device: device}}
	streams := func(sources []tensorinterop.Stream) []Stream {
		streams := make([]Stream, len(sources))
		for i, stream := range sources {
			if streams[i].Values = b.add(stream.Values, nil); stream.Mask != nil {
				streams[i].Mask = b.add(*stream.Mask, nil)
			}
		}
		return streams
	}
	if b.Features, b.Labels = streams(source.Features), streams(source.Labels); b.err != nil {
		return nil, b.err
	}
	return b, nil
}

// Batches yields each batch as tensors, and drops them when the loop's body ends.
// So they stay alive while libtorch uses them, and no longer. An error ends the sequence.
func Batches(sources iter.Seq2[*tensorinterop.Batch, error], device gotch.Device) iter.Seq2[*Batch, error] {
	return convertEach(sources, device, ToBatch)
}

// SequenceBatches is [Batches] for sequences that come from no loader.
func SequenceBatches(
	sources iter.Seq2[*tensorinterop.SequenceBatch, error], device gotch.Device,
) iter.Seq2[*SequenceBatch, error] {
	return convertEach(sources, device, ToSequenceBatch)
}

func convertEach[Source any, Made interface{ Drop() }](
	sources iter.Seq2[Source, error], device gotch.Device, convert func(Source, gotch.Device) (Made, error),
) iter.Seq2[Made, error] {
	return func(yield func(Made, error) bool) {
		for source, err := range sources {
			var made Made
			if err == nil {
				made, err = convert(source, device)
			}
			more := yield(made, err)
			if err != nil {
				return
			}
			if made.Drop(); !more {
				return
			}
		}
	}
}
