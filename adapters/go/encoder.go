package tensorinterop

import (
	"cmp"
	"slices"
)

// layoutToWrite checks what a caller wants stored. An encoding without a name is "raw".
func layoutToWrite(columns []Column, encoding Encoding) (layout, error) {
	encoding.Name = cmp.Or(encoding.Name, "raw")
	columns = slices.Clone(columns)
	for i, column := range columns {
		// An empty shape becomes nil, as it is when read.
		columns[i].Shape = append([]int(nil), column.Shape...)
	}
	made, err := layoutOfRecords(columns, encoding)
	if err != nil {
		return made, err
	}
	return made, encoding.check(columns)
}

// encoder checks a caller's batches, and makes the cells that a writer stores.
type encoder struct {
	columns []Column
	rules   labelRules
	// records counts those that were accepted.
	records int
}

func newEncoder(of layout) encoder {
	return encoder{columns: of.columns, rules: labelRulesOf(of.columns, of.encoding)}
}

// cellsOf returns a cell for each record and column, or refuses the whole batch.
func (e *encoder) cellsOf(batch Batch) ([][][]byte, error) {
	batch.OutcomeMask = orOnes(batch.OutcomeMask, batch.Len())
	if err := checkBatch(&batch, e.columns); err != nil {
		return nil, err
	}
	batch, err := e.rules.toStore(batch, e.records)
	if err != nil {
		return nil, err
	}
	records := make([][][]byte, batch.Len())
	for row := range records {
		records[row] = make([][]byte, len(e.columns))
		for i, column := range e.columns {
			cell, err := appendCell(make([]byte, 0, 1+column.valueBytes()), &batch, row, i, column)
			if err == nil && i >= coreColumns {
				err = checkValue(batch.extraAt(i).Rows[row], column)
			}
			if err != nil {
				return nil, &InexactError{column.Name, e.records + row, err.Error()}
			}
			records[row][i] = cell
		}
	}
	e.records += len(records)
	return records, nil
}
