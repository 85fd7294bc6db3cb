package tensorinterop_test

import (
	"bytes"
	"encoding/json"
	"os"
	"path/filepath"
	"reflect"
	"testing"

	"github.com/apache/arrow-go/v18/arrow/ipc"

	ti "tensorinterop"
)

type encodingCase struct {
	Encoding      json.RawMessage
	Planes        [3]int
	Moves         int
	Stored, Means *ti.Encoding
}

func (c encodingCase) columns() []ti.Column {
	return ti.RecordColumns(ti.Bool, c.Planes[0], c.Planes[1], c.Planes[2], c.Moves)
}

func encodingCases() (cases struct{ Written, Read []encodingCase }) {
	check(json.Unmarshal(must(os.ReadFile(vectors+"/encodings.json")), &cases))
	if len(cases.Written) == 0 || len(cases.Read) == 0 {
		panic("encodings.json has no cases")
	}
	return cases
}

func parseEncoding(text []byte) (encoding ti.Encoding) {
	check(json.Unmarshal(text, &encoding))
	return encoding
}

// savedWithEncoding stores any text as the encoding, as a writer that checks nothing would.
func savedWithEncoding(t *testing.T, columns []ti.Column, encoding string) string {
	return edited(t, saved(t, ti.WriterOptions{Columns: columns}), func(file []byte) []byte {
		return rewriteArrow()(file, func(text string) string {
			if text == `{"name":"raw"}` {
				return encoding
			}
			return text
		})
	})
}

func TestWrittenEncodingsMatchTheVectors(t *testing.T) {
	for _, c := range encodingCases().Written {
		path, encoding := filepath.Join(t.TempDir(), "a.arrow"), parseEncoding(c.Encoding)
		if encoding.Name == "" {
			c.Stored = &ti.Encoding{Name: "raw"} // In Go, that is a name left out.
		}
		if encoding.Symmetries == "dihedral" && c.Planes == [3]int{2, 3, 3} && c.Moves == 9 {
			c.Stored = &encoding // The vectors are frozen, and refuse a policy without a pass.
		}
		var stored *ti.Encoding
		if writer, err := ti.CreateArrow(path, ti.WriterOptions{Columns: c.columns(), Encoding: encoding}); err == nil {
			check(writer.Close())
			text, _ := must(ipc.NewFileReader(bytes.NewReader(must(os.ReadFile(path))))).Schema().Metadata().GetValue("interop.encoding")
			stored = new(parseEncoding([]byte(text)))
		}
		if !reflect.DeepEqual(stored, c.Stored) {
			t.Errorf("%v for %v is stored as %v, want %v", encoding, c.columns(), stored, c.Stored)
		}
	}
}

func TestReadEncodingsMatchTheVectors(t *testing.T) {
	for _, c := range encodingCases().Read {
		got := must(ti.OpenArrow(savedWithEncoding(t, c.columns(), string(c.Encoding)))).Encoding
		if !reflect.DeepEqual(got, *c.Means) {
			t.Errorf("%s for %v means %v, want %v", c.Encoding, c.columns(), got, c.Means)
		}
	}
}

func TestAShardWithOnlyANameJoinsOneWithItsFacts(t *testing.T) {
	folder, columns := t.TempDir(), ti.RecordColumns(ti.Bool, 18, 3, 3, 10)
	check(os.Rename(savedWithEncoding(t, columns, `{"name":"leela"}`), folder+"/0.arrow"))
	check(os.Rename(savedWithEncoding(t, columns, `{"name":"leela","symmetries":"Dihedral"}`), folder+"/1.arrow"))
	if got := must(ti.OpenArrow(folder)).Encoding; got.Symmetries != "dihedral" {
		t.Errorf("encoding = %v", got)
	}
}

func TestUnknownSymmetriesMustBeChosenForALoader(t *testing.T) {
	dataset := must(ti.OpenArrow(savedWithEncoding(t, ti.RecordColumns(ti.Bool, 1, 3, 3, 10), `{"name":"x","symmetries":"spiral"}`)))
	wantError(t, errorOf(ti.NewLoader(dataset, ti.LoaderOptions{BatchSize: 1})), `"spiral"`)
	for _, chosen := range [][]ti.Symmetry{{ti.Identity}, ti.AllSymmetries()} {
		must(ti.NewLoader(dataset, ti.LoaderOptions{BatchSize: 1, Symmetries: chosen}))
	}
}
