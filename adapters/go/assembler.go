package tensorinterop

import "slices"

// assembler turns and widens packed records into batches.
type assembler struct {
	columns []Column
	extras  []int
	rules   labelRules
	// turns and boards are by symmetry. Each of turns has a permutation for each column that is read.
	turns  [FlipRot270 + 1][]permutation
	boards [FlipRot270 + 1]*boardPlan

	planeBytes, policyBytes int
	reuse                   bool
	last                    Batch
}

func newAssembler(columns []Column, extras []int, rules labelRules, options LoaderOptions) *assembler {
	planes := columns[planesColumn]
	a := &assembler{
		columns: columns, extras: extras, rules: rules, reuse: options.ReuseBatch,
		planeBytes: planes.valueBytes(), policyBytes: columns[policyColumn].valueBytes(),
	}
	for _, symmetry := range options.Symmetries {
		a.turns[symmetry], a.boards[symmetry] = make([]permutation, len(columns)), newBoardPlan(planes, symmetry)
		for _, index := range append([]int{planesColumn, policyColumn, rules.legalColumn}, extras...) {
			a.turns[symmetry][index] = permutationOf(symmetry, columns[index], planes.Shape[2])
		}
	}
	return a
}

func (a *assembler) newBatch(rows int) *Batch {
	batch := &Batch{
		Planes:      resized(a.last.Planes, rows*a.columns[planesColumn].Size()),
		Policy:      resized(a.last.Policy, rows*a.columns[policyColumn].Size()),
		PolicyMask:  make([]float32, rows),
		Outcome:     make([]float32, rows),
		OutcomeMask: make([]float32, rows),
		PlanesShape: [3]int(a.columns[planesColumn].Shape),
		Index:       make([]int, rows),
		Symmetry:    make([]Symmetry, rows),
	}
	if a.rules.marksIllegalMoves {
		batch.Legal = slices.Grow(a.last.Legal[:0], len(batch.Policy))[:len(batch.Policy)]
	}
	for _, index := range a.extras {
		batch.Extras = append(batch.Extras, ExtraColumn{a.columns[index], make([][]byte, rows)})
	}
	if a.reuse {
		a.last = *batch
	}
	return batch
}

func (a *assembler) cells(record packedRecord) (planes, policy []byte) {
	planes = record.planes[record.row*a.planeBytes:][:a.planeBytes]
	return planes, record.policy[record.row*a.policyBytes:][:a.policyBytes]
}

// prefetchRecord readies the record that comes next, since a window is far larger than the cache.
func (a *assembler) prefetchRecord(record packedRecord) {
	const worthwhile = 4096
	planes, policy := a.cells(record)
	prefetch(planes[:min(len(planes), worthwhile)])
	prefetch(policy[:min(len(policy), worthwhile)])
}

// place fills a row whose Symmetry is set. Rows go in ascending order, as each may spoil the next.
func (a *assembler) place(batch *Batch, row int, record packedRecord) {
	planes, policy := a.cells(record)
	turns, board := a.turns[batch.Symmetry[row]], a.boards[batch.Symmetry[row]]
	size := len(turns[planesColumn])
	if floats := batch.Planes[row*size:][:size]; board != nil {
		board.widen(floats, planes)
	} else if dtype := a.columns[planesColumn].DType; dtype != Bool && batch.Symmetry[row] == Identity {
		widen(floats, planes, dtype) // In place, since a batch has spare room after its last row.
	} else {
		turns[planesColumn].widen(floats, planes, dtype)
	}
	turns[policyColumn].widen(batch.Policy[row*len(turns[policyColumn]):], policy, Float32)
	batch.Outcome[row], batch.OutcomeMask[row] = record.outcome[record.row], record.outcomeMask[record.row]
	batch.PolicyMask[row] = record.policyMask[record.row]
	var legalBits []byte
	if index := a.rules.legalColumn; index != 0 {
		legalBits = turns[index].turn(record.extras[index][record.row], a.columns[index])
	}
	a.rules.cleanPolicy(batch, row, legalBits)
	for i, index := range a.extras {
		batch.Extras[i].Rows[row] = turns[index].turn(record.extras[index][record.row], a.columns[index])
	}
}
