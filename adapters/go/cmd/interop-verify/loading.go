package main

import (
	"cmp"
	"encoding/json"
	"errors"
	"math"
	"math/big"
	"runtime"
	"time"

	"tensorinterop"
)

// settings are the loader's, as Python spells them.
type settings struct {
	BatchSize  int `json:"batch_size"`
	Seed       *big.Int
	Epoch      int
	Shuffle    bool
	Symmetries []tensorinterop.Symmetry
	// Window is null for the whole dataset, and missing for the default.
	Window    json.RawMessage
	Sample    float64
	Rank      int
	WorldSize int  `json:"world_size"`
	DropLast  bool `json:"drop_last"`
	// Bucket is 0 for none, and missing for the default.
	Bucket  *int
	Columns []string
	Follow  int
	View    *tensorinterop.View
	Skip    int
}

func defaultSettings() settings { return settings{Shuffle: true, Sample: 1, WorldSize: 1} }

func (t task) loader() (*tensorinterop.Loader, error) {
	dataset, err := open(t.Route, t.Path)
	if err != nil {
		return nil, err
	}
	options := tensorinterop.LoaderOptions{
		BatchSize: t.BatchSize, InOrder: !t.Shuffle, Symmetries: t.Symmetries, Columns: t.Columns, Follow: t.Follow,
		Sample: t.Sample, Rank: t.Rank, WorldSize: t.WorldSize, DropLast: t.DropLast, ReuseBatch: true,
	}
	if t.Seed != nil {
		options.Seed = int64(new(big.Int).And(t.Seed, new(big.Int).SetUint64(math.MaxUint64)).Uint64())
	}
	if t.Bucket != nil {
		options.Bucket = cmp.Or(*t.Bucket, tensorinterop.NoBuckets)
	}
	if t.Window != nil {
		options.Window = tensorinterop.WholeDataset
		if err := json.Unmarshal(t.Window, &options.Window); err != nil {
			return nil, err
		}
	}
	// The library would take a zero for its default.
	if t.Window != nil && options.Window == 0 || options.Sample == 0 || options.WorldSize == 0 {
		return nil, errors.New("window, sample and world_size must be positive")
	}
	return tensorinterop.NewLoader(dataset, options)
}

func (t task) batches() (result, error) {
	loader, err := t.loader()
	if err != nil {
		return result{}, err
	}
	state := tensorinterop.State{Epoch: t.Epoch, Batch: t.Skip, Order: loader.State().Order, View: t.View}
	if err := loader.Resume(state); err != nil {
		return result{}, err
	}
	found := result{Batches: [][]description{}}
	for t.Count == nil || len(found.Batches) < *t.Count {
		batch, ok := loader.Next()
		if !ok {
			break
		}
		tensors, err := tensorsOf(batch)
		if err != nil {
			return result{}, err
		}
		found.Batches, found.View = append(found.Batches, describe(tensors)), loader.State().View
	}
	return found, loader.Err()
}

// tensorsOf names them as schemas/verify.md does.
func tensorsOf(batch *tensorinterop.Batch) (tensors []tensorinterop.Tensor, err error) {
	add := func(name string, tensor tensorinterop.Tensor) {
		tensor.Name = name
		tensors = append(tensors, tensor)
	}
	if batch.Inputs == nil {
		tensors = batch.Tensors()
	}
	for _, tensor := range batch.Inputs {
		add("inputs/"+tensor.Name, tensor)
	}
	for _, tensor := range batch.Targets {
		add("targets/"+tensor.Name, tensor)
	}
	for masked, tensor := range batch.Masks {
		add("masks/"+masked, tensor)
	}
	for _, extra := range batch.Extras {
		tensor, err := extra.Tensor()
		if err != nil {
			return nil, err
		}
		add(extra.Name, tensor)
	}
	return tensors, nil
}

func (t task) time() (result, error) {
	loader, err := t.loader()
	if err != nil {
		return result{}, err
	}
	// The garbage collector gets no thread of its own either.
	defer runtime.GOMAXPROCS(runtime.GOMAXPROCS(1))
	var records int
	var start time.Time
	for epoch := range 1 + t.Epochs {
		for batch, err := range loader.Epoch(t.Epoch + epoch) {
			if err != nil {
				return result{}, err
			}
			records += batch.Len()
		}
		if epoch == 0 {
			records, start = 0, time.Now()
		}
	}
	return result{Records: &records, Seconds: new(time.Since(start).Seconds())}, nil
}
