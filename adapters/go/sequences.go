package tensorinterop

import (
	"cmp"
	"fmt"
	"iter"
	"slices"
	"strconv"

	"github.com/apache/arrow-go/v18/arrow"
)

// ReadSequences yields canonical sequences in order, padded in batches, and compares their
// stored checksums. An error ends the sequence.
func ReadSequences(path string, batchSize int) iter.Seq2[*SequenceBatch, error] {
	return func(yield func(*SequenceBatch, error) bool) {
		if err := readSequences(path, batchSize, func(b *SequenceBatch) bool { return yield(b, nil) }); err != nil {
			yield(nil, err)
		}
	}
}

func readSequences(path string, batchSize int, yield func(*SequenceBatch) bool) error {
	if batchSize < 1 {
		return fmt.Errorf("the batch size must be positive, not %d", batchSize)
	}
	file, err := openArrowFile(path)
	if err != nil {
		return err
	}
	layout, err := sequenceLayoutOf(file)
	if err != nil {
		return withName(path, err)
	}
	rows := sequenceReader{file: file, layout: layout}
	defer rows.release()
	for first := 0; ; first += batchSize {
		sequences, err := rows.take(batchSize)
		if err != nil || len(sequences) == 0 {
			return err
		}
		batch, err := layout.pad(sequences, first)
		if err != nil || !yield(batch) {
			return withName(path, err)
		}
	}
}

// sequenceLayout holds a file's streams and stored masks.
type sequenceLayout struct {
	columns   []sequenceColumn
	alignment string
	// indices finds a column by its name.
	indices map[string]int
}

type sequenceColumn struct {
	// Column describes one step, or the whole value if the column is not timed.
	Column
	timed bool
	// time is the padded length, or -1 if each batch has its own.
	time int
}

func sequenceLayoutOf(file *arrowFile) (layout sequenceLayout, err error) {
	if err := file.checkKind("sequences"); err != nil {
		return layout, err
	}
	layout.alignment = cmp.Or(file.metadata("interop.alignment"), alignEnd)
	if known := []string{alignStart, alignEnd, equalLength}; !slices.Contains(known, layout.alignment) {
		return layout, fmt.Errorf("expected an alignment from %q, found %q", known, layout.alignment)
	}
	named := map[string]Tensor{}
	layout.indices = map[string]int{}
	for _, field := range file.schema.Fields() {
		if !streamName.MatchString(field.Name) {
			continue
		}
		column, err := sequenceColumnOf(field)
		if err != nil {
			return layout, err
		}
		layout.indices[field.Name] = len(layout.columns)
		layout.columns, named[field.Name] = append(layout.columns, column), Tensor{Name: field.Name}
	}
	if len(named) != len(layout.columns) {
		return layout, fmt.Errorf("a name is used twice in %v", layout.columns)
	}
	_, err = groupIntoStreams(named)
	return layout, err
}

func sequenceColumnOf(field arrow.Field) (column sequenceColumn, err error) {
	column.time = -1
	step := field
	if list, ok := field.Type.(*arrow.ListType); ok {
		column.timed, step = true, list.ElemField()
	}
	if text, ok := field.Metadata.GetValue("interop.time"); ok {
		if column.time, err = strconv.Atoi(text); err != nil || column.time < 0 {
			return column, fmt.Errorf("expected the padded length of %s, found %q", field.Name, text)
		}
		if err := checkLimit("steps", column.time, maxSteps); err != nil {
			return column, withName(field.Name, err)
		}
	}
	if column.Column, err = columnOf(field.Name, step); err == nil && column.DType.isText() {
		err = fmt.Errorf("expected numbers or booleans, found %v", column.Column)
	}
	return column, err
}
