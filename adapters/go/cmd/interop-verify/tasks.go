package main

import (
	"cmp"
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"iter"
	"os"
	"slices"

	"tensorinterop"
)

type task struct {
	Task, Route, Path, Output string
	OutputRoute               string `json:"output_route"`
	Count                     *int
	Epochs, Rows, Repeats     int
	Acknowledged              string
	settings
}

type result struct {
	provenance
	Error   string              `json:"error,omitzero"`
	Tensors []description       `json:"tensors,omitzero"`
	Batches [][]description     `json:"batches,omitzero"`
	Records *int                `json:"records,omitzero"`
	Seconds *float64            `json:"seconds,omitzero"`
	Columns map[string]string   `json:"columns,omitzero"`
	View    *tensorinterop.View `json:"view,omitzero"`
}

type description struct {
	Name   string              `json:"name"`
	DType  tensorinterop.DType `json:"dtype"`
	Shape  []int               `json:"shape"`
	SHA256 string              `json:"sha256"`
}

func describe(tensors []tensorinterop.Tensor) []description {
	described := make([]description, len(tensors))
	for i, t := range tensors {
		sum := fmt.Sprintf("%x", sha256.Sum256(t.Data))
		described[i] = description{t.Name, t.DType, append([]int{}, t.Shape...), sum}
	}
	return described
}

var kinds = map[string]struct {
	perform func(task) (result, error)
	routes  []string
}{
	"tensors":   {task.tensors, []string{"safetensors"}},
	"sequences": {task.sequences, []string{"arrow", "gotch"}},
	"examples":  {task.examples, []string{"arrow", "gotch"}},
	"append":    {task.append, []string{"arrow", "gotch"}},
	"batches":   {task.batches, []string{"arrow", "gotch"}},
	"rewrite":   {task.rewrite, []string{"arrow", "gotch"}},
	"time":      {task.time, []string{"arrow", "gotch"}},
}

func performAll(tasksPath, reportPath string) error {
	text, err := os.ReadFile(tasksPath)
	if err != nil {
		return err
	}
	var requests []json.RawMessage
	if err := json.Unmarshal(text, &requests); err != nil {
		return fmt.Errorf("%s: %w", tasksPath, err)
	}
	results := make([]result, len(requests))
	for i, request := range requests {
		t := task{Epochs: 1, Repeats: 1, settings: defaultSettings()}
		if err = json.Unmarshal(request, &t); err == nil {
			results[i], err = t.perform()
		}
		if err != nil {
			results[i] = result{Error: err.Error()}
		}
		results[i].provenance = provenanceOf(t.Route)
	}
	return writeReport(reportPath, results)
}

func (t task) perform() (result, error) {
	kind, ok := kinds[t.Task]
	if !ok {
		return result{}, fmt.Errorf("unknown task %q", t.Task)
	}
	for _, route := range []string{t.Route, cmp.Or(t.OutputRoute, t.Route)} {
		if !slices.Contains(kind.routes, route) {
			return result{}, fmt.Errorf("unknown route %q for %s; choose from %q", route, t.Task, kind.routes)
		}
	}
	return kind.perform(t)
}

func (t task) tensors() (result, error) {
	tensors, err := tensorinterop.ReadTensors(t.Path)
	if err == nil && t.Output != "" {
		err = tensorinterop.WriteTensors(t.Output, tensors...)
	}
	return result{Tensors: describe(tensors)}, err
}

func (t task) sequences() (result, error) {
	if t.Route == "arrow" {
		return describeEach(tensorinterop.ReadSequences(t.Path, t.BatchSize))
	}
	return describeEach(tensorinterop.ReadSequenceExport(t.Path))
}

func (t task) examples() (result, error) {
	if t.Route != "arrow" {
		return describeEach(tensorinterop.ReadExampleExport(t.Path))
	}
	dataset, err := tensorinterop.OpenArrow(t.Path)
	if err != nil {
		return result{}, err
	}
	digest, err := dataset.Digest(nil)
	return result{Records: &digest.Records, Columns: digest.Columns}, err
}

func describeEach[Batch interface {
	comparable
	Tensors() []tensorinterop.Tensor
}](batches iter.Seq2[Batch, error]) (result, error) {
	described := [][]description{}
	var none Batch
	for batch, err := range batches {
		// An export's changed batch is described all the same, so that Python can name the tensor.
		if batch == none {
			return result{}, err
		}
		described = append(described, describe(batch.Tensors()))
	}
	return result{Batches: described}, nil
}
