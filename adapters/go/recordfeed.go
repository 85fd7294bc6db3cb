package tensorinterop

import "slices"

// recordFeed turns and widens packed records into batches.
type recordFeed struct {
	columns []Column
	extras  []int
	// kept are the extras, and any other column that a batch is made from.
	kept    []int
	rules   labelRules
	turning turning
	// turns are by symmetry.
	turns []*recordTurn

	planeBytes, policyBytes int
	reuse                   bool
	last                    Batch
}

// recordTurn is what one symmetry does to a record.
type recordTurn struct {
	// board, if there is one, stands in for planes.
	board          *boardPlan
	planes, policy permutation
	// extras are by the column's index.
	extras []columnTurn
}

func newRecordFeed(dataset *Dataset, extras []int, options LoaderOptions) (_ *recordFeed, err error) {
	columns := dataset.Columns
	f := &recordFeed{
		columns: columns, extras: extras, kept: slices.Clone(extras),
		rules: labelRulesOf(columns, dataset.Encoding), reuse: options.ReuseBatch,
		planeBytes: columns[planesColumn].valueBytes(), policyBytes: columns[policyColumn].valueBytes(),
	}
	if f.rules.legalColumn != 0 {
		f.kept = append(f.kept, f.rules.legalColumn)
	}
	slices.Sort(f.kept)
	f.kept = slices.Compact(f.kept)
	f.turning, err = newTurning(dataset, f.kept, options)
	return f, err
}

func (f *recordFeed) pack(into *block, from loadedPart, first, rows int) error {
	part, start := from.(recordPart), len(into.outcome)
	if err := part.pack(into, first, rows); err != nil {
		return err
	}
	into.planes = slices.Grow(into.planes, spareRoom)
	extraAt := func(index int) ExtraColumn { return part.extra(index, first, rows) }
	f.rules.mask(extraAt, into.policyMask[start:], into.outcome[start:], into.outcomeMask[start:])
	for _, index := range f.kept {
		into.extras[index] = append(into.extras[index], extraAt(index).Rows...)
	}
	return nil
}

func (f *recordFeed) start(batch *Batch) {
	if f.turns == nil {
		f.turns = f.turning.byNumber()
	}
	rows := len(batch.Index)
	batch.Planes = resized(f.last.Planes, rows*f.columns[planesColumn].Size())
	batch.Policy = resized(f.last.Policy, rows*f.columns[policyColumn].Size())
	batch.PolicyMask, batch.Outcome, batch.OutcomeMask = make([]float32, rows), make([]float32, rows), make([]float32, rows)
	batch.PlanesShape = [3]int(f.columns[planesColumn].Shape)
	if f.rules.marksIllegalMoves {
		batch.Legal = slices.Grow(f.last.Legal[:0], len(batch.Policy))[:len(batch.Policy)]
	}
	batch.Extras = emptyExtras(f.columns, f.extras, rows)
	if f.reuse {
		f.last = *batch
	}
}

func emptyExtras(columns []Column, indices []int, rows int) (extras []ExtraColumn) {
	for _, index := range indices {
		extras = append(extras, ExtraColumn{columns[index], make([][]byte, rows)})
	}
	return extras
}

func (f *recordFeed) cells(record packedRow) (planes, policy []byte) {
	planes = record.planes[record.row*f.planeBytes:][:f.planeBytes]
	return planes, record.policy[record.row*f.policyBytes:][:f.policyBytes]
}

func (f *recordFeed) prefetch(next packedRow) {
	planes, policy := f.cells(next)
	prefetchStart(planes)
	prefetchStart(policy)
}

func prefetchStart(cell []byte) {
	const worthwhile = 4096
	prefetch(cell[:min(len(cell), worthwhile)])
}

// place may spoil the row after this one.
func (f *recordFeed) place(batch *Batch, row int, record packedRow) {
	planes, policy := f.cells(record)
	turn := f.turns[batch.Symmetry[row]]
	size := len(turn.planes)
	if floats := batch.Planes[row*size:][:size]; turn.board != nil {
		turn.board.widen(floats, planes)
	} else if dtype := f.columns[planesColumn].DType; dtype != Bool && batch.Symmetry[row] == Identity {
		widen(floats, planes, dtype) // In place, since a batch has spare room after its last row.
	} else {
		turn.planes.widen(floats, planes, dtype)
	}
	turn.policy.widen(batch.Policy[row*len(turn.policy):], policy, Float32)
	batch.Outcome[row], batch.OutcomeMask[row] = record.outcome[record.row], record.outcomeMask[record.row]
	batch.PolicyMask[row] = record.policyMask[record.row]
	var legalBits []byte
	if index := f.rules.legalColumn; index != 0 {
		legalBits = turn.extras[index].apply(record.extras[index][record.row], f.columns[index])
	}
	f.rules.cleanPolicy(batch, row, legalBits)
	for i, index := range f.extras {
		batch.Extras[i].Rows[row] = turn.extras[index].apply(record.extras[index][record.row], f.columns[index])
	}
}

func (f *recordFeed) finish(*Batch) error { return nil }
