package tensorinterop

import (
	"bytes"
	"errors"
	"hash/crc32"
	"slices"
)

// illegalMove is the mark that Lc0 gives an illegal move.
const illegalMove = -1

// storedLabels are what a batch held before it got its training values, so that a copy is exact.
type storedLabels struct {
	policy, outcome, outcomeMask []float32
	// trainingChecksum is that of the training values, and tells whether the caller has edited them.
	trainingChecksum uint32
}

// applyReversibly is apply, and leaves any labels that it replaces in the batch for a [Writer].
func (r labelRules) applyReversibly(batch *Batch) {
	if !r.marksIllegalMoves && r.policyWeights == nil && r.valueWeights == nil {
		r.apply(batch)
		return
	}
	stored := &storedLabels{
		policy: slices.Clone(batch.Policy), outcome: slices.Clone(batch.Outcome), outcomeMask: slices.Clone(batch.OutcomeMask),
	}
	r.apply(batch)
	if !bytes.Equal(bytesOf(stored.policy), bytesOf(batch.Policy)) || !slices.Equal(stored.outcomeMask, batch.OutcomeMask) {
		batch.stored, stored.trainingChecksum = stored, labelChecksum(batch)
	}
}

func labelChecksum(batch *Batch) (sum uint32) {
	for _, labels := range [][]float32{batch.Policy, batch.Outcome, batch.OutcomeMask} {
		sum = crc32.Update(sum, castagnoli, bytesOf(labels))
	}
	return sum
}

// toStore returns the batch with the labels that a file is to hold, and leaves the caller's alone.
// first is the number of its first record in that file.
func (r labelRules) toStore(batch Batch, first int) (Batch, error) {
	weighted := orOnes(nil, batch.Len())
	for _, index := range r.policyWeights {
		clearWhereZero(batch.extraAt(index), weighted)
	}
	for row, mask := range batch.PolicyMask {
		if mask != 1 && mask != weighted[row] {
			return batch, &InexactError{"policy", first + row,
				"a file has no PolicyMask; to mask a policy, give it 0 in an extra column named policy_weight"}
		}
	}
	switch stored := batch.stored; {
	case stored != nil && stored.trainingChecksum != labelChecksum(&batch):
		return batch, errors.New("the batch has edited training values, which lack some of what was stored; " +
			"to edit records, read them with StoredBatches")
	case stored != nil:
		batch.Policy, batch.Outcome, batch.OutcomeMask = stored.policy, stored.outcome, stored.outcomeMask
	case batch.Legal != nil && r.marksIllegalMoves && r.legalColumn == 0:
		batch.Policy = slices.Clone(batch.Policy)
		for move, legal := range batch.Legal {
			if !legal && batch.Policy[move] >= 0 {
				batch.Policy[move] = illegalMove
			}
		}
	}
	batch.PolicyMask, batch.Outcome, batch.OutcomeMask = nil, slices.Clone(batch.Outcome), slices.Clone(batch.OutcomeMask)
	maskNaNs(batch.Outcome, batch.OutcomeMask)
	return batch, nil
}
