package tensorinterop

import (
	"fmt"
	"iter"
	"maps"
	"slices"
)

// ReadSequenceExport yields the batches of a gotch export of sequences as they were padded,
// with uint8 in place of bool. An error ends the sequence, except that a batch whose values
// have changed comes together with an [ErrChecksum].
func ReadSequenceExport(folder string) iter.Seq2[*SequenceBatch, error] {
	return func(yield func(*SequenceBatch, error) bool) {
		var export manifest
		if err := export.read(folder, Sequences); err != nil {
			yield(nil, err)
			return
		}
		for i, listed := range export.Batches {
			var batch *SequenceBatch
			damage, err := withNpz(export.path(i), func(archive *npz) (err error) {
				batch, err = readPadded(archive, listed.Sequences)
				if listed.SHA256 != nil {
					archive.expectOnly(slices.Collect(maps.Keys(listed.SHA256)))
				}
				return err
			})
			if err != nil {
				yield(nil, err)
				return
			}
			if !yield(batch, damage) {
				return
			}
		}
	}
}

func readPadded(archive *npz, rows int) (*SequenceBatch, error) {
	tensors := map[string]Tensor{}
	for _, name := range archive.names() {
		tensor, err := archive.read(name)
		if err != nil {
			return nil, err
		}
		if len(tensor.Shape) == 0 || tensor.Shape[0] != rows {
			return nil, fmt.Errorf("expected %d sequences as in the manifest, found %v", rows, tensor)
		}
		tensors[tensor.Name] = tensor
	}
	return groupIntoStreams(tensors)
}
