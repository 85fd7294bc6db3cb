package tensorinterop

import (
	"cmp"
	"fmt"
	"hash/crc32"
	"iter"
	"slices"
	"strconv"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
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
		return naming(path, err)
	}
	var pending []sequence
	for index, first := 0, 0; index < len(file.rows); index++ {
		read, err := layout.read(file, index)
		if err != nil {
			return err
		}
		pending = append(pending, read...)
		for len(pending) >= batchSize || len(pending) > 0 && index == len(file.rows)-1 {
			rows := min(batchSize, len(pending))
			batch, err := layout.pad(pending[:rows], first)
			if err != nil || !yield(batch) {
				return naming(path, err)
			}
			pending, first = pending[rows:], first+rows
		}
	}
	return nil
}

// sequenceLayout holds a file's streams and stored masks.
type sequenceLayout struct {
	columns   []sequenceColumn
	alignment string
}

type sequenceColumn struct {
	// Column describes one step, or the whole value if the column is not timed.
	Column
	timed bool
	// time is the padded length, or -1 if each batch has its own.
	time int
}

// sequence holds a value for each column of the layout.
type sequence []struct {
	// data is as in a [Tensor].
	data  []byte
	steps int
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
	for _, field := range file.schema.Fields() {
		if !streamName.MatchString(field.Name) {
			continue
		}
		column, err := sequenceColumnOf(field)
		if err != nil {
			return layout, err
		}
		layout.columns, named[field.Name] = append(layout.columns, column), Tensor{Name: field.Name}
	}
	if len(named) != len(layout.columns) {
		return layout, fmt.Errorf("a name is used twice in %v", layout.columns)
	}
	_, err = arrange(named)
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
	}
	if column.Column, err = columnOf(field.Name, step); err == nil && column.DType.isText() {
		err = fmt.Errorf("expected numbers or booleans, found %v", column.Column)
	}
	return column, err
}

// read copies the sequences of one Arrow batch.
func (l sequenceLayout) read(file *arrowFile, index int) ([]sequence, error) {
	used := func(name string) bool { return name == checksumName || streamName.MatchString(name) }
	batch, err := file.batch(index, used)
	if err != nil {
		return nil, err
	}
	defer batch.Release()
	sequences := make([]sequence, batch.NumRows())
	for row := range sequences {
		sequences[row] = make(sequence, len(l.columns))
	}
	for i, column := range l.columns {
		if err := column.read(columnNamed(batch, column.Name), sequences, i); err != nil {
			return nil, naming(file.path, err)
		}
	}
	if checksums, ok := columnNamed(batch, checksumName).(*array.Uint32); ok {
		for row, sequence := range sequences {
			if checksums.IsValid(row) && checksums.Value(row) != sequence.checksum() {
				return nil, file.changed("sequence", index, row)
			}
		}
	}
	return sequences, nil
}

func (c sequenceColumn) read(stored arrow.Array, into []sequence, index int) error {
	steps, span := stored, func(row int) (int64, int64) { return int64(row), int64(row) + 1 }
	if list, ok := stored.(*array.List); ok {
		steps, span = list.ListValues(), list.ValueOffsets
	}
	values, err := vectorOf(c.Column, steps)
	if err != nil || stored.NullN()+steps.NullN() > 0 {
		return fmt.Errorf("the column %s has nulls; mask such steps instead", c.Name)
	}
	for row := range into {
		first, end := span(row)
		value := &into[row][index]
		if value.steps = int(end - first); c.DType == Bool {
			value.data = appendBytesOfBits(nil, values.data(), int(first)*c.Size(), value.steps*c.Size())
		} else {
			value.data = slices.Clone(values.bytes(int(first), value.steps))
		}
	}
	return nil
}

func (s sequence) checksum() (sum uint32) {
	for _, value := range s {
		sum += crc32.Checksum(value.data, castagnoli)
	}
	return sum
}
