package main

import (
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
	// Window is null for the whole dataset.
	Window    *int
	Sample    float64
	Rank      int
	WorldSize int  `json:"world_size"`
	DropLast  bool `json:"drop_last"`
}

func defaultSettings() settings {
	return settings{Shuffle: true, Window: new(65_536), Sample: 1, WorldSize: 1}
}

func (t task) loader() (*tensorinterop.Loader, error) {
	dataset, err := open(t.Route, t.Path)
	if err != nil {
		return nil, err
	}
	options := tensorinterop.LoaderOptions{
		BatchSize: t.BatchSize, InOrder: !t.Shuffle, Symmetries: t.Symmetries, Window: tensorinterop.WholeDataset,
		Sample: t.Sample, Rank: t.Rank, WorldSize: t.WorldSize, DropLast: t.DropLast, ReuseBatch: true,
	}
	if t.Seed != nil {
		options.Seed = int64(new(big.Int).And(t.Seed, new(big.Int).SetUint64(math.MaxUint64)).Uint64())
	}
	if t.Window != nil {
		options.Window = *t.Window
	}
	// The library would take a zero for its default.
	if options.Window == 0 || options.Sample == 0 || options.WorldSize == 0 {
		return nil, errors.New("window, sample and world_size must be positive")
	}
	return tensorinterop.NewLoader(dataset, options)
}

func (t task) batches() (result, error) {
	loader, err := t.loader()
	if err != nil {
		return result{}, err
	}
	loader.SetEpoch(t.Epoch)
	described := [][]description{}
	for t.Count == nil || len(described) < *t.Count {
		batch, ok := loader.Next()
		if !ok {
			break
		}
		described = append(described, describe(batch.Tensors()))
	}
	return result{Batches: described}, loader.Err()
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
