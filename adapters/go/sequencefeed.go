package tensorinterop

import "slices"

// sequenceFeed pads and widens sequences into batches.
type sequenceFeed struct {
	layout sequenceLayout
	roles  Roles
	// rows are those of the batch being made.
	rows []sequence
}

func (f *sequenceFeed) pack(into *block, from loadedPart, first, rows int) error {
	for row := first; row < first+rows; row++ {
		next, err := from.(*sequencePart).at(row, new(int64))
		if err != nil {
			return err
		}
		into.sequences = append(into.sequences, next)
	}
	return nil
}

func (f *sequenceFeed) start(*Batch) { f.rows = f.rows[:0] }

func (f *sequenceFeed) prefetch(packedRow) {}

func (f *sequenceFeed) place(_ *Batch, _ int, from packedRow) {
	f.rows = append(f.rows, from.sequences[from.row])
}

// finish pads every stream, since those that were not asked for bear on the time of the others.
func (f *sequenceFeed) finish(batch *Batch) error {
	padded, err := f.layout.pad(f.rows)
	if err != nil {
		return err
	}
	streams := map[string]Stream{}
	for _, stream := range slices.Concat(padded.Features, padded.Labels) {
		streams[stream.Values.Name] = stream
	}
	batch.Masks = map[string]Tensor{}
	widened := func(names []string) (tensors []Tensor) {
		for _, name := range names {
			stream, column := streams[name], f.layout.columns[f.layout.indices[name]]
			tensors = append(tensors, stream.Values.widened(f.roles.trainingType(column.Column)))
			if shape := stream.Values.Shape; stream.Mask != nil {
				batch.Masks[name] = stream.Mask.widened(Float32)
			} else if rows, time := shape[0], shape[len(shape)-1]; column.timed {
				batch.Masks[name] = TensorOf(maskName(name), orOnes(nil, rows*time), rows, time)
			}
		}
		return tensors
	}
	batch.Inputs, batch.Targets = widened(f.roles.Inputs), widened(f.roles.Targets)
	return nil
}
