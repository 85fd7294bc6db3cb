package tensorinterop_test

import (
	"fmt"
	"strings"
	"testing"

	ti "tensorinterop"
)

func TestInputsAndTargetsAreChosenByName(t *testing.T) {
	dataset := must(ti.OpenArrow(vectors + "/examples/several.arrow"))
	options := ti.LoaderOptions{BatchSize: 2, Inputs: []string{"Day of week", "uint8"}, Targets: []string{"age"}, Columns: []string{"id"}}
	batch := must(collect(must(ti.NewLoader(dataset, options)).Batches()))[0]
	got := fmt.Sprint(batch.Tensors(), batch.Len(), batch.Extras[0].Column, dataset.Roles.Classes["animal"])
	if want := "[int64[2] Day of week float32[2,3] uint8 float32[2] age float32[2] age_mask] 2 string[] id [cat dog émeu]"; got != want {
		t.Errorf(" got %s\nwant %s", got, want)
	}
	for text, options := range map[string]ti.LoaderOptions{
		`the input "age" is unknown`:   {BatchSize: 1, Inputs: []string{"age"}},
		`extra column "age_mask"`:      {BatchSize: 1, Columns: []string{"age_mask"}},
		"are for records":              {BatchSize: 1, Symmetries: ti.AllSymmetries()},
		"Bucket is for sequences":      {BatchSize: 1, Bucket: 2},
		"Follow needs a replay buffer": {BatchSize: 1, Follow: 2},
	} {
		wantError(t, errorOf(ti.NewLoader(dataset, options)), text)
	}
	wantError(t, errorOf(collect(dataset.Batches())), "found examples")
}

func TestRolesThatTheColumnsContradictAreRefused(t *testing.T) {
	for text, change := range map[string][2]string{
		"expected a class from 0 to 0":                  {`"classes"`, `"classes": {"animal": ["cat"]}, "other"`},
		`"absent" to be a column of numbers`:            {`"count"`, `"absent"`},
		`"id" to be a column of numbers`:                {`"count"`, `"id"`},
		`"age" to be a column of numbers with one role`: {`"count"`, `"age"`},
	} {
		dataset, err := ti.OpenArrow(edited(t, vectors+"/examples/several.arrow", func(file []byte) []byte {
			return rewriteArrow()(file, func(text string) string { return strings.Replace(text, change[0], change[1], 1) })
		}))
		if err == nil {
			_, err = collect(must(ti.NewLoader(dataset, ti.LoaderOptions{BatchSize: 4})).Batches())
		}
		wantError(t, err, text)
	}
}
