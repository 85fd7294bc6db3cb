package tensorinterop

import (
	"cmp"
	"fmt"
	"iter"
	"slices"
	"strconv"

	"github.com/apache/arrow-go/v18/arrow"
)

// ReadSequences yields canonical sequences in order, padded in batches and in their stored types,
// and compares their checksums. An error ends the sequence. To train on them, use a [Loader].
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
	dataset, err := openShards(path, []string{path}, Sequences)
	if err != nil {
		return err
	}
	var rows []sequence
	var bytes int64
	for _, part := range dataset.parts {
		loaded, err := part.load()
		if err != nil {
			return err
		}
		for number := part.first; number < part.end; number++ {
			next, err := loaded.(*sequencePart).at(number-part.first, &bytes)
			if err != nil {
				return err
			}
			if rows = append(rows, next); len(rows) == batchSize || number == dataset.Len()-1 {
				batch, err := dataset.streams.pad(rows)
				if err != nil || !yield(batch) {
					return withName(path, err)
				}
				rows, bytes = rows[:0], 0
			}
		}
		loaded.release()
	}
	return nil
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

func layoutOfSequences(schema *arrow.Schema) (layout, error) {
	streams := sequenceLayout{alignment: cmp.Or(metadataOf(schema, "interop.alignment"), alignEnd)}
	if known := []string{alignStart, alignEnd, equalLength}; !slices.Contains(known, streams.alignment) {
		return layout{}, fmt.Errorf("expected an alignment from %q, found %q", known, streams.alignment)
	}
	var columns []Column
	named := map[string]Tensor{}
	for _, field := range schema.Fields() {
		if !streamName.MatchString(field.Name) {
			continue
		}
		column, err := sequenceColumnOf(field)
		if err != nil {
			return layout{}, err
		}
		streams.columns, columns = append(streams.columns, column), append(columns, column.Column)
		named[field.Name] = Tensor{Name: field.Name}
	}
	if len(named) != len(columns) {
		return layout{}, fmt.Errorf("a name is used twice in %v", columns)
	}
	grouped, err := groupIntoStreams(named)
	if err != nil {
		return layout{}, err
	}
	streams.indices = indicesOf(columns)
	return layout{kind: Sequences, columns: columns, roles: grouped.roles(), streams: streams}, nil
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
