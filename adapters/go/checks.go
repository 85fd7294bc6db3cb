package tensorinterop

import (
	"errors"
	"fmt"
	"unicode/utf8"
)

// checkBatch compares a batch's sizes and extra columns with those of the file.
func checkBatch(batch *Batch, columns []Column) error {
	if len(batch.Inputs) > 0 {
		return errors.New("expected a batch of records, found one of examples or sequences")
	}
	rows, planes, policy := batch.Len(), columns[planesColumn], columns[policyColumn]
	wanted := [3]int{rows * planes.Size(), rows * policy.Size(), rows}
	if found := [3]int{len(batch.Planes), len(batch.Policy), len(batch.OutcomeMask)}; found != wanted {
		return fmt.Errorf("%d outcomes need %v values of planes, policy and mask, found %v", rows, wanted, found)
	}
	if batch.PolicyMask != nil && len(batch.PolicyMask) != rows || batch.Legal != nil && len(batch.Legal) != len(batch.Policy) {
		return fmt.Errorf("%d outcomes need %d values of PolicyMask and %d of Legal, or nil; found %d and %d",
			rows, rows, len(batch.Policy), len(batch.PolicyMask), len(batch.Legal))
	}
	if shape := batch.PlanesShape; shape != [3]int{} && shape != [3]int(planes.Shape) {
		return fmt.Errorf("expected %v, found the shape %v", planes, shape)
	}
	var extras []Column
	for _, extra := range batch.Extras {
		if len(extra.Rows) != rows {
			return fmt.Errorf("expected %d rows of %v, found %d", rows, extra.Column, len(extra.Rows))
		}
		extras = append(extras, extra.Column)
	}
	if fmt.Sprint(extras) != fmt.Sprint(columns[coreColumns:]) {
		return fmt.Errorf("expected the extra columns %v, found %v", columns[coreColumns:], extras)
	}
	return nil
}

// checkValue checks one of [ExtraColumn.Rows].
func checkValue(value []byte, column Column) error {
	switch {
	case value == nil && len(column.Shape) > 0:
		return errors.New("only a scalar may be null")
	case column.DType == String && !utf8.Valid(value):
		return errors.New("it is not UTF-8; make the column Binary")
	case value == nil || column.DType.isText():
		return nil
	case len(value) != column.valueBytes():
		return fmt.Errorf("expected %d bytes, found %d", column.valueBytes(), len(value))
	case column.DType == Bool && value[len(value)-1]>>((column.Size()-1)%8) > 1:
		return errors.New("a bit past its last value is set")
	}
	return nil
}
