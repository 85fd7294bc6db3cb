package tensorinterop_test

import (
	"bytes"
	"errors"
	"io/fs"
	"math"
	"os"
	"path/filepath"
	"reflect"
	"slices"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/ipc"

	ti "tensorinterop"
)

func storedChecksums(path string) (checksums []uint32) {
	file := must(ipc.NewFileReader(bytes.NewReader(must(os.ReadFile(path)))))
	for i := range file.NumRecords() {
		columns := must(file.RecordBatchAt(i)).Columns()
		checksums = append(checksums, columns[len(columns)-1].(*array.Uint32).Values()...)
	}
	return checksums
}

func TestRewrittenVectorsKeepTheirDigestChecksumsAndEncoding(t *testing.T) {
	encoding := ti.Encoding{Name: "mine", FirstRow: "top", Outcome: "black", Symmetries: "none", Variant: "2"}
	for _, want := range readCases[vector]("digests.json") {
		source := must(ti.OpenArrow(filepath.Join(vectors, want.File)))
		path := saved(t, ti.WriterOptions{Columns: source.Columns, Encoding: encoding}, must(collect(source.Batches()))...)
		copied := must(ti.OpenArrow(path))
		if must(copied.Digest(nil)).String() != want.Digest || !reflect.DeepEqual(copied.Encoding, encoding) {
			t.Errorf("%s came back as %v in %v", want.File, copied.Columns, copied.Encoding)
		}
		if got := storedChecksums(path); !slices.Equal(got, want.Checksums) {
			t.Errorf("%s: checksums = %v, want %v", want.File, got, want.Checksums)
		}
	}
}

func TestABadBatchIsRefusedWholeAndTheWriterGoesOn(t *testing.T) {
	extra := func(dtype ti.DType, name string, rows ...[]byte) ti.ExtraColumn {
		return ti.ExtraColumn{Column: ti.Column{Name: name, DType: dtype}, Rows: rows}
	}
	good := func() *ti.Batch {
		_, batch := numbered(0, 2)
		batch.Extras = []ti.ExtraColumn{ti.ExtraOf("won", []bool{true, false}), extra(ti.String, "game", []byte("a"), nil)}
		return batch
	}
	options, _ := numbered(0, 0)
	options.Columns = append(options.Columns, good().Extras[0].Column, good().Extras[1].Column)
	path := filepath.Join(t.TempDir(), "games", "a.arrow")
	writer := must(ti.CreateArrow(path, options))
	check(writer.Write(good()))
	for text, spoil := range map[string]func(*ti.Batch){
		"planes of record 3: a value is neither": func(b *ti.Batch) { b.Planes[1] = 0.5 },
		"planes of record 2":                     func(b *ti.Batch) { b.Planes[0] = float32(math.Copysign(0, -1)) },
		"outcome of record 3: expected a mask":   func(b *ti.Batch) { b.OutcomeMask = []float32{0, 0} },
		"found [2 3 2]":                          func(b *ti.Batch) { b.Policy = b.Policy[1:] },
		"found the shape [1 2 1]":                func(b *ti.Batch) { b.PlanesShape = [3]int{1, 2, 1} },
		"expected the extra columns":             func(b *ti.Batch) { slices.Reverse(b.Extras) },
		"expected 2 rows of bool[] won":          func(b *ti.Batch) { b.Extras[0].Rows = nil },
		"expected 1 bytes, found 2":              func(b *ti.Batch) { b.Extras[0].Rows[0] = []byte{0, 0} },
		"a bit past its last":                    func(b *ti.Batch) { b.Extras[0].Rows[0] = []byte{2} },
		"not UTF-8":                              func(b *ti.Batch) { b.Extras[1].Rows[1] = []byte{0xFF} },
	} {
		batch := good()
		spoil(batch)
		wantError(t, writer.Write(batch), text)
	}
	check(errors.Join(writer.Write(good()), writer.Close()))
	if count := must(must(ti.OpenArrow(path)).Digest(nil)).Records; count != 4 || !errors.Is(writer.Write(good()), fs.ErrClosed) {
		t.Errorf("%d records, want 4 and a closed writer", count)
	}
}

func TestAShortRowOfBooleansIsNotPadded(t *testing.T) {
	options, batch := numbered(0, 1)
	batch.Extras = []ti.ExtraColumn{ti.ExtraOf("legal", make([]bool, 81), 82)}
	options.Columns = append(options.Columns, batch.Extras[0].Column)
	writer := must(ti.CreateArrow(filepath.Join(t.TempDir(), "a.arrow"), options))
	defer writer.Abort()
	wantError(t, writer.Write(batch), "legal of record 0: expected 11 bytes")
}

func TestTheTargetChangesOnlyOnClose(t *testing.T) {
	path := savedNumbers(t, 0, 3)
	options, batch := numbered(0, 5000)
	if _, err := ti.CreateArrow(path, options); !errors.Is(err, fs.ErrExist) {
		t.Errorf("error = %v", err)
	}
	options.Overwrite = true
	wantError(t, errorOf(ti.CreateArrow(filepath.Dir(path), options)), "it is a folder")
	for _, want := range []int{3, 5000} {
		writer := must(ti.CreateArrow(path, options))
		check(writer.Write(batch))
		before := must(ti.OpenArrow(filepath.Dir(path))).Len()
		if want == 5000 {
			check(writer.Close())
		}
		writer.Abort()
		files := must(os.ReadDir(filepath.Dir(path)))
		if after := must(ti.OpenArrow(path)).Len(); before != 3 || after != want || len(files) != 1 {
			t.Errorf("%d records, then %d, in %v; want 3, then %d", before, after, files, want)
		}
	}
}

func TestLayoutsThatOthersCannotReadAreRefused(t *testing.T) {
	core := ti.RecordColumns(ti.Bool, 2, 3, 3, 9)
	with := func(name string, dtype ti.DType, shape ...int) ti.WriterOptions {
		return ti.WriterOptions{Columns: append(slices.Clip(core), ti.Column{Name: name, DType: dtype, Shape: shape})}
	}
	for text, options := range map[string]ti.WriterOptions{
		"expected planes, policy": {Columns: ti.RecordColumns(ti.Float64, 1, 1, 1, 1)},
		"1 to 16777216 values":    {Columns: ti.RecordColumns(ti.Bool, 1<<30, 1<<30, 16, 1)},
		"names 1 planes":          {Columns: core, Encoding: ti.Encoding{Planes: []string{"a"}}},
		"dihedral symmetries":     {Columns: ti.RecordColumns(ti.Bool, 2, 3, 3, 8), Encoding: ti.Encoding{Symmetries: "dihedral"}},
		`FirstRow is "Top"`:       {Columns: core, Encoding: ti.Encoding{FirstRow: "Top"}},
		`named "crc32c"`:          with("crc32c", ti.Uint32),
		`named "policy"`:          with("policy", ti.Uint32),
		"bfloat16[] x":            with("x", ti.BFloat16),
		"string[2] x":             with("x", ti.String, 2),
	} {
		wantError(t, errorOf(ti.CreateArrow(filepath.Join(t.TempDir(), "a.arrow"), options)), text)
	}
}

func TestOfWritersThatRaceForANameOneWinsAndTheOthersSaySo(t *testing.T) {
	options, _ := numbered(0, 0)
	for range 20 {
		path := filepath.Join(t.TempDir(), "a.arrow")
		var writers []*ti.Writer
		for range 8 {
			writers = append(writers, must(ti.CreateArrow(path, options)))
		}
		var group sync.WaitGroup
		var refused atomic.Int32
		for _, writer := range writers {
			group.Go(func() {
				if errors.Is(writer.Close(), fs.ErrExist) {
					refused.Add(1)
				}
			})
		}
		group.Wait()
		if files := must(os.ReadDir(filepath.Dir(path))); refused.Load() != 7 || len(files) != 8 {
			t.Fatalf("%d of 8 were refused, and %d files are left", refused.Load(), len(files))
		}
	}
}
