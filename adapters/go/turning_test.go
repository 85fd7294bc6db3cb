package tensorinterop_test

import (
	"bytes"
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"reflect"
	"slices"
	"strings"
	"testing"

	"github.com/apache/arrow-go/v18/arrow/ipc"

	ti "tensorinterop"
	"tensorinterop/interoptest"
)

func TestEverySymmetryAndRoleMatchesTheVectorsAndSurvivesACopy(t *testing.T) {
	for _, path := range must(filepath.Glob(vectors + "/symmetries/*.arrow")) {
		source, fixture := must(ti.OpenArrow(path)), strings.TrimSuffix(path, ".arrow")+".safetensors"
		copied := saved(t, ti.WriterOptions{Columns: source.Columns, Encoding: source.Encoding}, must(collect(source.StoredBatches()))...)
		dataset := must(ti.OpenArrow(copied))
		version, _ := must(ipc.NewFileReader(bytes.NewReader(must(os.ReadFile(copied))))).Schema().Metadata().GetValue("interop.version")
		if !reflect.DeepEqual(dataset.Encoding, source.Encoding) || version != "2" {
			t.Errorf("%s is copied as %v, in version %s", path, dataset.Encoding, version)
		}
		options := ti.LoaderOptions{BatchSize: 1000, InOrder: true}
		for _, column := range dataset.Columns[3:] {
			options.Columns = append(options.Columns, column.Name)
		}
		for _, number := range must(ti.NewLoader(dataset, options)).State().Order.Symmetries {
			options.Symmetries = []ti.Symmetry{ti.Symmetry(number)}
			batch := must(collect(must(ti.NewLoader(dataset, options)).Batches()))[0]
			tensors := batch.Tensors()[:2]
			for _, extra := range batch.Extras {
				tensors = append(tensors, must(extra.Tensor()))
			}
			for _, tensor := range tensors {
				interoptest.EqualOne(t, fixture, fmt.Sprint(number, ".", tensor.Name), tensor)
			}
		}
	}
}

func TestDefaultWindowsAndRolesMatchTheVectors(t *testing.T) {
	var cases struct {
		Windows, Roles []struct {
			Planes        ti.DType
			Shape         [3]int
			Moves, Window int
			Encoding      ti.Encoding
			Column        ti.Column
			Role          ti.ColumnRole
		}
	}
	check(json.Unmarshal(must(os.ReadFile(vectors+"/symmetries.json")), &cases))
	for _, c := range slices.Concat(cases.Windows, cases.Roles) {
		columns := ti.RecordColumns(c.Planes, c.Shape[0], c.Shape[1], c.Shape[2], c.Moves)
		if c.Window > 0 {
			if got := ti.DefaultWindow(must(ti.OpenArrow(saved(t, ti.WriterOptions{Columns: columns})))); got != c.Window {
				t.Errorf("window = %d, want %+v", got, c)
			}
		} else if got := ti.RoleOf(c.Encoding, columns, c.Column); got != c.Role {
			t.Errorf("role = %q, want %+v", got, c)
		}
	}
}

func TestAColumnWithoutARoleIsRefusedUntilItIsGivenOne(t *testing.T) {
	played := ti.ExtraOf("played", []int8{1, -1})
	options := ti.WriterOptions{Columns: append(ti.RecordColumns(ti.Bool, 1, 2, 7, 7), played.Column), Encoding: ti.Encoding{Symmetries: "mirror"}}
	dataset := must(ti.OpenArrow(saved(t, options,
		&ti.Batch{Planes: make([]float32, 28), Policy: make([]float32, 14), Outcome: []float32{0, 0}, Extras: []ti.ExtraColumn{played}})))
	loading := ti.LoaderOptions{BatchSize: 2, InOrder: true, Symmetries: []ti.Symmetry{ti.FlipRot270}, Columns: []string{"played"}}
	wantError(t, errorOf(ti.NewLoader(dataset, loading)), "int8[] played could be a board or a move")
	loading.ColumnRoles = map[string]ti.ColumnRole{"played": ti.RoleMove}
	if batch, _ := must(ti.NewLoader(dataset, loading)).Next(); fmt.Sprint(batch.Extras[0].Rows) != "[[5] [255]]" {
		t.Errorf("played = %v", batch.Extras[0].Rows)
	}
	for text, encoding := range map[string]ti.Encoding{
		"the role board needs":        {Columns: map[string]ti.ColumnRole{"played": ti.RoleBoard}},
		`the role of "x" is "Board"`:  {Columns: map[string]ti.ColumnRole{"x": "Board"}},
		"roles are for extra columns": {Columns: map[string]ti.ColumnRole{"policy": ti.RolePolicy}},
		"go with 1 to 255 Tables":     {Symmetries: "tables"},
		"table 1 must list each":      {Symmetries: "tables", Tables: []ti.SymmetryTable{{Points: make([]int, 14), Moves: make([]int, 7)}}},
	} {
		options.Encoding = encoding
		wantError(t, errorOf(ti.CreateArrow(filepath.Join(t.TempDir(), "a.arrow"), options)), text)
	}
}
