package tensorinterop_test

import (
	"encoding/json"
	"iter"
	"os"
	"path/filepath"
	"strings"
	"testing"

	ti "tensorinterop"
)

const vectors = "../../schemas/vectors"

func must[T any](value T, err error) T {
	check(err)
	return value
}

func check(err error) {
	if err != nil {
		panic(err)
	}
}

func errorOf[T any](_ T, err error) error { return err }

func wantError(t *testing.T, err error, text string) {
	t.Helper()
	if err == nil || !strings.Contains(err.Error(), text) {
		t.Errorf("error = %v, want one with %q", err, text)
	}
}

func readCases[T any](name string) (cases []T) {
	check(json.Unmarshal(must(os.ReadFile(filepath.Join(vectors, name))), &cases))
	if len(cases) == 0 {
		panic(name + " has no cases")
	}
	return cases
}

func collect[T any](items iter.Seq2[T, error]) (all []T, err error) {
	for item, err := range items {
		if err != nil {
			return all, err
		}
		all = append(all, item)
	}
	return all, nil
}

// saved writes batches to a new file, and returns its path.
func saved(t *testing.T, options ti.WriterOptions, batches ...*ti.Batch) string {
	path := filepath.Join(t.TempDir(), "records.arrow")
	writer := must(ti.CreateArrow(path, options))
	for _, batch := range batches {
		check(writer.Write(batch))
	}
	check(writer.Close())
	return path
}

// numbered returns records on a 1x1 board whose outcome is their number.
func numbered(first, end int) (ti.WriterOptions, *ti.Batch) {
	batch := &ti.Batch{Planes: make([]float32, end-first), Policy: make([]float32, 2*(end-first))}
	for number := first; number < end; number++ {
		batch.Outcome = append(batch.Outcome, float32(number))
	}
	return ti.WriterOptions{Columns: ti.RecordColumns(ti.Bool, 1, 1, 1, 2), Uncompressed: true}, batch
}

func savedNumbers(t *testing.T, first, end int) string {
	options, batch := numbered(first, end)
	return saved(t, options, batch)
}

func edited(t *testing.T, path string, edit func(file []byte) []byte) string {
	copied := filepath.Join(t.TempDir(), filepath.Base(path))
	check(os.WriteFile(copied, edit(must(os.ReadFile(path))), 0o644))
	return copied
}
