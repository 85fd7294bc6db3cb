package tensorinterop

import (
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strconv"
)

// SequenceBatch holds padded sequences, as schemas/sequences.md defines them. The caller owns it.
type SequenceBatch struct{ Features, Labels []Stream }

// Stream is one input or output of a network.
type Stream struct {
	// Values are [n,size,time], or [n,time] for a number at each step, or [n,...] without time.
	Values Tensor
	// Mask is nil if every step counts.
	Mask *Tensor
}

// Len returns the number of sequences.
func (b *SequenceBatch) Len() int { return b.Features[0].Values.Shape[0] }

// Tensors returns every stream and mask, under names such as features_0 and features_masks_0.
func (b *SequenceBatch) Tensors() (tensors []Tensor) {
	for _, streams := range [][]Stream{b.Features, b.Labels} {
		for _, stream := range streams {
			tensors = append(tensors, stream.Values)
			if stream.Mask != nil {
				tensors = append(tensors, *stream.Mask)
			}
		}
	}
	return tensors
}

func (b *SequenceBatch) roles() Roles {
	masks := map[string]string{}
	namesOf := func(streams []Stream) (names []string) {
		for _, stream := range streams {
			if names = append(names, stream.Values.Name); stream.Mask != nil {
				masks[stream.Values.Name] = stream.Mask.Name
			}
		}
		return names
	}
	inputs, targets := namesOf(b.Features), namesOf(b.Labels)
	return Roles{Inputs: inputs, Targets: targets, Masks: nilIfEmpty(masks)}
}

var streamName = regexp.MustCompile(`^(features|labels)_(masks_)?(0|[1-9][0-9]*)$`)

// maskName returns "labels_masks_1" for "labels_1".
func maskName(stream string) string { return streamName.ReplaceAllString(stream, "${1}_masks_$3") }

// groupIntoStreams sorts tensors into streams by their names, and refuses any that is left over.
func groupIntoStreams(tensors map[string]Tensor) (*SequenceBatch, error) {
	take := func(name string) *Tensor {
		tensor, ok := tensors[name]
		if !ok {
			return nil
		}
		delete(tensors, name)
		return &tensor
	}
	streams := func(role string) (streams []Stream) {
		for {
			name := role + "_" + strconv.Itoa(len(streams))
			values := take(name)
			if values == nil {
				return streams
			}
			streams = append(streams, Stream{*values, take(maskName(name))})
		}
	}
	batch := &SequenceBatch{streams("features"), streams("labels")}
	if len(batch.Features) == 0 || len(tensors) > 0 {
		return nil, fmt.Errorf("expected features_0, and streams and masks numbered from 0 without gaps; "+
			"found %v and then %q", batch.Tensors(), slices.Sorted(maps.Keys(tensors)))
	}
	return batch, nil
}
