package tensorinterop_test

import (
	"bytes"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/ipc"
	"github.com/apache/arrow-go/v18/arrow/memory"

	ti "tensorinterop"
	"tensorinterop/interoptest"
)

func TestPaddedSequencesMatchTheVectors(t *testing.T) {
	paths := must(filepath.Glob(vectors + "/sequences/*.arrow"))
	for _, path := range paths {
		batch := must(collect(ti.ReadSequences(path, 1000)))[0]
		interoptest.Equal(t, strings.TrimSuffix(path, ".arrow")+".safetensors", batch.Tensors()...)
	}
	if len(paths) < 7 {
		t.Errorf("found only %v", paths)
	}
}

func TestAnExportOfSequencesHasItsManifestsValues(t *testing.T) {
	var manifest struct {
		Batches []struct{ SHA256 map[string]string }
	}
	check(json.Unmarshal(must(os.ReadFile(vectors+"/sequences/exports/gotch.manifest.json")), &manifest))
	batches := must(collect(ti.ReadSequenceExport(vectors + "/sequences/exports/gotch")))
	for i, want := range manifest.Batches {
		got := map[string]string{}
		for _, tensor := range batches[i].Tensors() {
			got[tensor.Name] = fmt.Sprintf("%x", sha256.Sum256(tensor.Data))
		}
		if !maps.Equal(got, want.SHA256) {
			t.Errorf("batch %d = %v, want %v", i, got, want.SHA256)
		}
	}

	folder := t.TempDir()
	check(os.CopyFS(folder, os.DirFS(vectors+"/sequences/exports")))
	path := filepath.Join(folder, "gotch", "batch-000001.npz")
	file := must(os.ReadFile(path))
	file[bytes.Index(file, []byte(" \n"))+2] ^= 1
	check(os.WriteFile(path, file, 0o644))
	if _, err := collect(ti.ReadSequenceExport(filepath.Dir(path))); !errors.Is(err, ti.ErrChecksum) {
		t.Errorf("error = %v", err)
	}
	wantError(t, errorOf(collect(ti.ReadSequenceExport(vectors+"/exports/gotch"))), `found "records"`)
}

// ragged writes columns of int8 lists, with an Arrow batch for each array of JSON rows.
// A name may end in "@" and its padded length.
func ragged(t *testing.T, alignment, names string, batches ...string) string {
	var fields []arrow.Field
	for name := range strings.FieldsSeq(names) {
		name, time, stated := strings.Cut(name, "@")
		field := arrow.Field{Name: name, Type: arrow.ListOf(arrow.PrimitiveTypes.Int8)}
		if name == "crc32c" {
			field.Type = arrow.PrimitiveTypes.Uint32
		} else if name == "note" {
			field.Type, field.Nullable = arrow.Null, true
		} else if stated {
			field.Metadata = arrow.MetadataFrom(map[string]string{"interop.time": time})
		}
		fields = append(fields, field)
	}
	schema := arrow.NewSchema(fields, new(arrow.MetadataFrom(map[string]string{
		"interop.kind": "sequences", "interop.version": "1", "interop.alignment": alignment,
	})))
	file := must(os.Create(filepath.Join(t.TempDir(), "a.arrow")))
	writer := must(ipc.NewFileWriter(file, ipc.WithSchema(schema)))
	for _, rows := range batches {
		batch, _, err := array.RecordFromJSON(memory.DefaultAllocator, schema, strings.NewReader(rows))
		check(writer.Write(must(batch, err)))
	}
	check(errors.Join(writer.Close(), file.Close()))
	return file.Name()
}

func TestALabelLandsOnItsOwnLastStepWhateverTheArrowBatches(t *testing.T) {
	path := ragged(t, "ALIGN_END", "features_0 labels_0 note",
		`[{"features_0": [1,2,3,4,5], "labels_0": [6]}]`,
		`[{"features_0": [7,8,9], "labels_0": [10]}, {"features_0": [11], "labels_0": [12]}]`, `[]`)
	batches := must(collect(ti.ReadSequences(path, 2)))
	features, labels := batches[0].Features[0], batches[0].Labels[0]
	got := fmt.Sprint(features.Values.Data, must(ti.Values[float32](*features.Mask)),
		labels.Values.Data, must(ti.Values[float32](*labels.Mask)), batches[1].Tensors(), batches[1].Len())
	want := "[1 2 3 4 5 7 8 9 0 0] [1 1 1 1 1 1 1 1 0 0] [0 0 0 0 6 0 0 10 0 0] [0 0 0 0 1 0 0 1 0 0] " +
		"[int8[1,1] features_0 int8[1,1] labels_0] 1"
	if got != want || len(batches) != 2 {
		t.Errorf(" got %s\nwant %s", got, want)
	}
}

func TestMalformedSequencesAreRefused(t *testing.T) {
	const unequal = `[{"features_0": [1,2]}, {"features_0": [3]}]`
	for text, path := range map[string]string{
		"features_0: sequence 1 ends after 1 steps": ragged(t, "EQUAL_LENGTH", "features_0", unequal),
		"sequence 0 ends after 2 steps":             ragged(t, "ALIGN_START", "features_0@1", unequal),
		"passes the limit":                          ragged(t, "ALIGN_START", "features_0@999999999999", unequal),
		`padded length of features_0, found "-1"`:   ragged(t, "ALIGN_START", "features_0@-1"),
		`found "MIDDLE"`:                            ragged(t, "MIDDLE", "features_0"),
		`and then ["labels_1"]`:                     ragged(t, "ALIGN_END", "features_0 labels_1"),
		"features_0 has nulls":                      ragged(t, "ALIGN_END", "features_0", `[{"features_0": [1,null]}]`),
		"but its mask has 2": ragged(t, "ALIGN_END", "features_0 features_masks_0",
			`[{"features_0": [1], "features_masks_0": [1,1]}]`),
		"sequence 1: its values do not match": ragged(t, "ALIGN_END", "features_0 crc32c",
			`[{"features_0": [1], "crc32c": null}]`, `[{"features_0": [1], "crc32c": 7}]`),
		`expected [sequences], found "records"`: vectors + "/bool.arrow",
	} {
		wantError(t, errorOf(collect(ti.ReadSequences(path, 2))), text)
	}
	wantError(t, errorOf(collect(ti.ReadSequences(vectors+"/sequences/masks.arrow", 0))), "must be positive")
}
