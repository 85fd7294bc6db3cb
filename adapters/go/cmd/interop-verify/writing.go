package main

import (
	"cmp"
	"fmt"
	"os"

	"tensorinterop"
)

func (t task) rewrite() (result, error) {
	dataset, err := open(t.Route, t.Path)
	if err != nil {
		return result{}, err
	}
	options := tensorinterop.WriterOptions{Columns: dataset.Columns, Encoding: dataset.Encoding, Overwrite: true}
	writer, err := tensorinterop.CreateArrow(t.Output, options)
	if err != nil {
		return result{}, err
	}
	defer writer.Abort()
	records := 0
	for batch, err := range dataset.StoredBatches() {
		if err == nil {
			err = writer.Write(batch)
		}
		if err != nil {
			return result{}, err
		}
		records += batch.Len()
	}
	return result{Records: &records}, writer.Close()
}

func (t task) append() (result, error) {
	dataset, err := open(t.Route, t.Path)
	if err != nil {
		return result{}, err
	}
	writes, err := inWrites(dataset, t.Rows)
	if err != nil {
		return result{}, err
	}
	acknowledged, err := os.OpenFile(cmp.Or(t.Acknowledged, os.DevNull), os.O_WRONLY|os.O_CREATE|os.O_APPEND, 0o666)
	if err != nil {
		return result{}, err
	}
	defer acknowledged.Close()
	writer, err := tensorinterop.AppendToBuffer(t.Output, dataset.Columns, dataset.Encoding)
	if err != nil {
		return result{}, err
	}
	defer writer.Close()
	for range t.Repeats {
		for _, batch := range writes {
			if err := writer.Write(batch); err != nil {
				return result{}, err
			}
			if _, err := acknowledged.Write([]byte{0}); err != nil {
				return result{}, err
			}
		}
	}
	return result{Records: new(t.Repeats * dataset.Len())}, writer.Close()
}

// inWrites returns all the stored records, so many to a batch.
func inWrites(dataset *tensorinterop.Dataset, rows int) (writes []*tensorinterop.Batch, _ error) {
	if rows < 1 {
		return nil, fmt.Errorf("rows must be positive, not %d", rows)
	}
	for batch, err := range dataset.StoredBatches() {
		if err != nil {
			return nil, err
		}
		for row := range batch.Len() {
			if len(writes) == 0 || writes[len(writes)-1].Len() == rows {
				writes = append(writes, &tensorinterop.Batch{Extras: make([]tensorinterop.ExtraColumn, len(batch.Extras))})
			}
			appendRecord(writes[len(writes)-1], batch, row)
		}
	}
	return writes, nil
}

func appendRecord(to, from *tensorinterop.Batch, row int) {
	extended := func(values, source []float32) []float32 {
		size := len(source) / from.Len()
		return append(values, source[row*size:][:size]...)
	}
	to.Planes, to.Policy = extended(to.Planes, from.Planes), extended(to.Policy, from.Policy)
	to.Outcome, to.OutcomeMask = extended(to.Outcome, from.Outcome), extended(to.OutcomeMask, from.OutcomeMask)
	for i, extra := range from.Extras {
		to.Extras[i] = tensorinterop.ExtraColumn{Column: extra.Column, Rows: append(to.Extras[i].Rows, extra.Rows[row])}
	}
}
