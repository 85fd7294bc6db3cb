package tensorinterop

import (
	"math"
	"slices"
)

// labelRules turn the stored policy and outcome into training values, as schemas/training.md
// defines them. Columns go by their index in the dataset.
type labelRules struct {
	// A 0 in one of policyWeights or valueWeights says that the policy or the outcome is no label.
	policyWeights, valueWeights []int
	// marksIllegalMoves is true if a policy value that is negative or NaN means an illegal move.
	marksIllegalMoves bool
	// legalColumn is 0 unless a column lists the legal moves, in place of the marks.
	legalColumn int
}

func labelRulesOf(columns []Column, encoding Encoding) labelRules {
	rules := labelRules{marksIllegalMoves: encoding.Name == "lc0"}
	for index, column := range columns {
		isNumber := len(column.Shape) == 0 && !column.DType.isText()
		if isNumber && (column.Name == "policy_weight" || column.Name == "row_weight") {
			rules.policyWeights = append(rules.policyWeights, index)
		}
		if isNumber && (column.Name == "value_weight" || column.Name == "row_weight") {
			rules.valueWeights = append(rules.valueWeights, index)
		}
		listsMoves := column.DType == Bool && slices.Equal(column.Shape, columns[policyColumn].Shape)
		if rules.marksIllegalMoves && column.Name == "legal" && listsMoves {
			rules.legalColumn = index
		}
	}
	return rules
}

// apply gives training values to a batch that has every column, as it is stored.
func (r labelRules) apply(batch *Batch) {
	batch.PolicyMask = orOnes(batch.PolicyMask, batch.Len())
	r.mask(batch.extraAt, batch.PolicyMask, batch.Outcome, batch.OutcomeMask)
	if r.marksIllegalMoves {
		batch.Legal = slices.Grow(batch.Legal[:0], len(batch.Policy))[:len(batch.Policy)]
	}
	for row := range batch.Len() {
		var legalBits []byte
		if r.legalColumn != 0 {
			legalBits = batch.extraAt(r.legalColumn).Rows[row]
		}
		r.cleanPolicy(batch, row, legalBits)
	}
}

// mask zeroes the masks of what is no label, and the outcome under its mask.
func (r labelRules) mask(extraAt func(index int) ExtraColumn, policyMask, outcome, outcomeMask []float32) {
	for _, index := range r.policyWeights {
		clearWhereZero(extraAt(index), policyMask)
	}
	for _, index := range r.valueWeights {
		clearWhereZero(extraAt(index), outcome, outcomeMask)
	}
	maskNaNs(outcome, outcomeMask)
}

// cleanPolicy zeroes what is no label in one row's policy, and fills in its legal moves.
// legalBits is the row's value in legalColumn, if there is one.
func (r labelRules) cleanPolicy(batch *Batch, row int, legalBits []byte) {
	if !r.marksIllegalMoves && batch.PolicyMask[row] != 0 {
		return
	}
	moves := len(batch.Policy) / batch.Len()
	policy := batch.Policy[row*moves:][:moves]
	if r.marksIllegalMoves {
		legal := batch.Legal[row*moves:][:moves]
		for move, value := range policy {
			if legal[move] = value >= 0; !legal[move] {
				policy[move] = 0
			}
		}
		if legalBits != nil {
			appendBytesOfBits(bytesOf(legal)[:0], legalBits, 0, moves)
		}
	}
	if batch.PolicyMask[row] == 0 {
		clear(policy)
	}
}

// clearWhereZero zeroes the rows whose weight is 0. A null is not.
func clearWhereZero(weights ExtraColumn, columns ...[]float32) {
	weight := numbersOf(Tensor{DType: weights.DType})
	for row, stored := range weights.Rows {
		if weight.data = stored; stored != nil && weight.at(0, 0).value == 0 {
			for _, column := range columns {
				column[row] = 0
			}
		}
	}
}

func maskNaNs(outcome, mask []float32) {
	for row, value := range outcome {
		if math.IsNaN(float64(value)) {
			outcome[row], mask[row] = 0, 0
		}
	}
}

// orOnes returns the mask, or if that is nil one that hides nothing.
func orOnes(mask []float32, rows int) []float32 {
	if mask == nil {
		return slices.Repeat([]float32{1}, rows)
	}
	return mask
}
