package tensorinterop

import (
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"unsafe"
)

const alignStart, alignEnd, equalLength = "ALIGN_START", "ALIGN_END", "EQUAL_LENGTH"

// placement says where the steps of one timed stream go in a batch.
type placement struct {
	time          int
	starts, steps []int
}

func (l sequenceLayout) pad(rows []sequence) (*SequenceBatch, error) {
	placements, bytes := map[int]placement{}, int64(0)
	for i, column := range l.columns {
		if strings.Contains(column.Name, "masks") {
			continue
		}
		at, err := l.place(rows, i)
		if err == nil {
			placements[i], bytes = at, bytes+l.paddedBytes(column, at)
			err = checkBatchLimit("bytes in a padded batch", bytes, maxBuffer)
		}
		if err != nil {
			return nil, withName(column.Name, err)
		}
	}
	tensors := map[string]Tensor{}
	for _, i := range slices.Sorted(maps.Keys(placements)) {
		padded, err := l.padStream(rows, i, placements[i])
		if err != nil {
			return nil, withName(l.columns[i].Name, err)
		}
		for _, tensor := range padded {
			tensors[tensor.Name] = tensor
		}
	}
	return groupIntoStreams(tensors)
}

// paddedBytes returns what a stream and its mask will take.
func (l sequenceLayout) paddedBytes(stream sequenceColumn, at placement) int64 {
	mask := Column{DType: Float32}
	if i, stored := l.indices[maskName(stream.Name)]; stored {
		mask = l.columns[i].Column
	}
	step := float64(stream.stepBytes() + mask.stepBytes())
	// The product may pass any integer.
	return int64(min(step*float64(len(at.steps))*float64(at.time), 1<<62))
}

// padStream returns one stream, and its mask if it has or needs one.
func (l sequenceLayout) padStream(rows []sequence, stream int, at placement) ([]Tensor, error) {
	column, name := l.columns[stream], maskName(l.columns[stream].Name)
	mask, stored := l.indices[name]
	values := column.timeLast(rows, stream, at)
	switch {
	case !stored && slices.Min(at.steps) < at.time:
		return []Tensor{values, at.mask(name)}, nil
	case !stored:
		return []Tensor{values}, nil
	case l.columns[mask].timed != column.timed:
		return nil, errors.New("a mask must have steps if its stream has, and only then")
	}
	for row, sequence := range rows {
		if sequence.values[mask].steps != at.steps[row] {
			return nil, fmt.Errorf("sequence %d has %d steps, but its mask has %d",
				sequence.number, at.steps[row], sequence.values[mask].steps)
		}
	}
	return []Tensor{values, l.columns[mask].timeLast(rows, mask, at)}, nil
}

func (l sequenceLayout) place(rows []sequence, stream int) (placement, error) {
	column := l.columns[stream]
	at := placement{column.time, make([]int, len(rows)), make([]int, len(rows))}
	longest := 0
	for row, sequence := range rows {
		at.steps[row], longest = sequence.values[stream].steps, max(longest, sequence.length)
	}
	switch {
	case !column.timed:
		at.time = 1
		return at, nil
	case at.time < 0 && l.alignment == equalLength:
		at.time = slices.Max(at.steps)
	case at.time < 0:
		at.time = longest
	}
	for row, steps := range at.steps {
		if l.alignment == alignEnd {
			at.starts[row] = rows[row].length - steps
		}
		if end := at.starts[row] + steps; end > at.time || l.alignment == equalLength && end < at.time {
			return at, fmt.Errorf("sequence %d ends after %d steps, but under %s the batch has %d",
				rows[row].number, end, l.alignment, at.time)
		}
	}
	return at, nil
}

// timeLast lays out one column with time as the last axis.
func (c sequenceColumn) timeLast(rows []sequence, index int, at placement) Tensor {
	tensor := Tensor{Name: c.Name, DType: c.DType, Shape: append([]int{len(rows)}, c.Shape...)}
	size, width := c.Size(), c.DType.Width()
	if c.timed && len(c.Shape) > 0 {
		tensor.Shape = []int{len(rows), size, at.time}
	} else if c.timed {
		tensor.Shape = []int{len(rows), at.time}
	}
	tensor.Data = make([]byte, tensor.Size()*width)
	for row, sequence := range rows {
		if size > 0 {
			start := (row*size*at.time + at.starts[row]) * width
			transposers[width](tensor.Data[start:], sequence.values[index].data, size, at.time)
		}
	}
	return tensor
}

var transposers = map[int]func(to, from []byte, size, time int){
	1: transpose[[1]byte], 2: transpose[[2]byte], 4: transpose[[4]byte], 8: transpose[[8]byte],
}

// transpose copies values of type T from [steps,size] to the start of each row of [size,time].
func transpose[T any](to, from []byte, size, time int) {
	source, target := viewAs[T](from), viewAs[T](to)
	for i := range size {
		for step, at := 0, i; at < len(source); step, at = step+1, at+size {
			target[i*time+step] = source[at]
		}
	}
}

func viewAs[T any](data []byte) []T {
	var value T
	return unsafe.Slice((*T)(unsafe.Pointer(unsafe.SliceData(data))), len(data)/int(unsafe.Sizeof(value)))
}

func (p placement) mask(name string) Tensor {
	mask := make([]float32, len(p.steps)*p.time)
	for row, steps := range p.steps {
		for step := range steps {
			mask[row*p.time+p.starts[row]+step] = 1
		}
	}
	return TensorOf(name, mask, len(p.steps), p.time)
}
