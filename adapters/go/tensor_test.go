package tensorinterop_test

import (
	"bytes"
	"crypto/sha256"
	"encoding/binary"
	"fmt"
	"math"
	"os"
	"path/filepath"
	"slices"
	"testing"

	ti "tensorinterop"
)

func TestEveryTypeIsReadAndRewrittenByteForByte(t *testing.T) {
	source, path := vectors+"/tensors/all.safetensors", filepath.Join(t.TempDir(), "copy.safetensors")
	tensors := must(ti.ReadTensors(source))
	for i, want := range readCases[struct {
		ti.Column
		SHA256 string
	}]("tensors/all.json") {
		got := tensors[i]
		column := ti.Column{Name: got.Name, DType: got.DType, Shape: got.Shape}
		if column.String() != want.String() || fmt.Sprintf("%x", sha256.Sum256(got.Data)) != want.SHA256 {
			t.Errorf("tensor %d is %v, want %v", i, got, want)
		}
	}
	check(ti.WriteTensors(path, tensors...))
	if !bytes.Equal(must(os.ReadFile(path)), must(os.ReadFile(source))) {
		t.Error("the copy differs")
	}
}

func TestMalformedFilesAreRefused(t *testing.T) {
	const two = `{"dtype":"U8","shape":[2],"data_offsets":[0,2]}`
	path := filepath.Join(t.TempDir(), "a.safetensors")
	for header, text := range map[string]string{
		`[]`:                                 "not a JSON object",
		`{"a":` + two + `} x`:                "not a JSON object",
		`{}`:                                 "take 0 bytes, but it has 2",
		`{"a":` + two + `,"b":` + two + `}`:  `"b": expected bytes from 2`,
		`{"a":{"dtype":"U8","shape":[2]}}`:   "two data_offsets",
		`{"a":{"dtype":"U8","shape":[2.5]}}`: "cannot unmarshal",
		`{"a":{"dtype":"U8","shape":[9],"data_offsets":[0,9]}}`:                      "at most 2, found 0 to 9",
		`{"a":{"dtype":"U8","shape":[3],"data_offsets":[0,2]}}`:                      "expected 3 bytes",
		`{"a":{"dtype":"U8","shape":[-1,-2],"data_offsets":[0,2]}}`:                  "that memory can hold",
		`{"a":{"dtype":"U8","shape":[4294967296,4294967296],"data_offsets":[0,2]}}`:  "that memory can hold",
		`{"a":{"dtype":"BOOL","shape":[2],"data_offsets":[0,2]}}`:                    "0 or 1, found 7",
		`{"a":{"dtype":"F8_E5M2","shape":[2],"data_offsets":[0,2]}}`:                 `"F8_E5M2"`,
		`{"a":{"dtype":"U8","shape":[0],"data_offsets":[0,0]},"a":` + two + `}     `: `two tensors are named "a"`,
	} {
		file := append(binary.LittleEndian.AppendUint64(nil, uint64(len(header))), header+"\x01\x07"...)
		check(os.WriteFile(path, file, 0o644))
		wantError(t, errorOf(ti.ReadTensors(path)), text)
	}
	wantError(t, errorOf(ti.ReadTensors(vectors+"/bool.arrow")), "bool.arrow: expected a whole safetensors file")
}

func TestAMalformedTensorLeavesTheOldFile(t *testing.T) {
	path := filepath.Join(t.TempDir(), "a.safetensors")
	check(ti.WriteTensors(path, ti.ScalarOf("", complex64(1-2i))))
	wantError(t, ti.WriteTensors(path, ti.TensorOf("a", []int16{1, 2, 3}, 2, 2)), "int16[2,2] a: expected 8 bytes")
	wantError(t, ti.WriteTensors(path, ti.ScalarOf("__metadata__", true)), "rename")
	old := must(ti.ReadTensors(path))[0]
	if old.String() != "complex64[]" || must(ti.Values[complex64](old))[0] != 1-2i {
		t.Errorf("the file holds %v", old)
	}
	wantError(t, errorOf(ti.Values[float64](old)), "expected a tensor of float64")
}

func halves(dtype ti.DType, bits ...uint16) ti.Tensor {
	tensor := ti.TensorOf("x", bits)
	tensor.DType = dtype
	return tensor
}

func checkScalars[T int64 | float64](t *testing.T, tensor ti.Tensor, want ...T) {
	t.Helper()
	items := must(ti.Scalars[T](tensor))
	var got []T
	for item, ok := items.Next(); ok; item, ok = items.Next() {
		got = append(got, item)
	}
	if _, more := items.Next(); more || items.Len() != len(want) || !slices.Equal(got, want) || !slices.Equal(slices.Collect(items.All()), want) {
		t.Errorf("%v gives %v, want %v", tensor, got, want)
	}
}

func TestScalarsAreExact(t *testing.T) {
	checkScalars[int64](t, ti.TensorOf("x", []int64{math.MinInt64, -1, math.MaxInt64}), math.MinInt64, -1, math.MaxInt64)
	checkScalars[int64](t, ti.TensorOf("x", []float32{-1 << 63, 3}), math.MinInt64, 3)
	checkScalars[int64](t, ti.TensorOf("x", []bool{true, false}), 1, 0)
	checkScalars[int64](t, ti.TensorOf("x", []uint8{}))
	checkScalars[float64](t, ti.TensorOf("x", []int8{-128, 127}), -128, 127)
	checkScalars[float64](t, ti.TensorOf("x", []uint64{1 << 63}), 1<<63)
	checkScalars[float64](t, halves(ti.Float16, 0xC100, 1, 0x7BFF, 0xFC00), -2.5, 0x1p-24, 65504, math.Inf(-1))
	checkScalars[float64](t, halves(ti.BFloat16, 0x3FC0), 1.5)
	if item, ok := must(ti.TensorOf("x", []int32{7}).Iter(ti.Float64)).Next(); !ok || item != 7.0 {
		t.Errorf("item = %#v", item)
	}
}

func TestIterablesRefuseWhatTheyWouldChange(t *testing.T) {
	for text, err := range map[string]error{
		"value 1 is 1.75":           errorOf(ti.TensorOf("x", []float32{1, 1.75}).Iter(ti.Int64)),
		"is nan":                    errorOf(ti.TensorOf("x", []float64{math.NaN()}).Iter(ti.Int64)),
		"is 9.223372036854776e+18":  errorOf(ti.TensorOf("x", []float64{1 << 63}).Iter(ti.Int64)),
		"is 9223372036854775808":    errorOf(ti.TensorOf("x", []uint64{1 << 63}).Iter(ti.Int64)),
		"is -9007199254740993":      errorOf(ti.TensorOf("x", []int64{-1<<53 - 1}).Iter(ti.Float64)),
		"is 18446744073709551615":   errorOf(ti.TensorOf("x", []uint64{math.MaxUint64}).Iter(ti.Float64)),
		"one axis, found int8[1,1]": errorOf(ti.TensorOf("x", []int8{1}, 1, 1).Iter(ti.Int64)),
		"one axis, found int8[]":    errorOf(ti.ScalarOf("x", int8(1)).Iter(ti.Int64)),
		"found complex64[1]":        errorOf(ti.TensorOf("x", []complex64{1}).Iter(ti.Float64)),
		`not as "float32"`:          errorOf(ti.TensorOf("x", []float32{1}).Iter(ti.Float32)),
	} {
		wantError(t, err, text)
	}
}
