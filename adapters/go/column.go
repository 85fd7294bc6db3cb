// Package tensorinterop reads canonical records and gotch exports, and computes their digest.
// It does not use cgo.
package tensorinterop

import (
	"fmt"
	"regexp"
	"strconv"
	"strings"
)

// DType is the type of a column's values, under the name that the specification uses.
type DType string

// The types that a column may have.
const (
	Bool    DType = "bool"
	Int8    DType = "int8"
	Int16   DType = "int16"
	Int32   DType = "int32"
	Int64   DType = "int64"
	Uint8   DType = "uint8"
	Uint16  DType = "uint16"
	Uint32  DType = "uint32"
	Uint64  DType = "uint64"
	Float16 DType = "float16"
	Float32 DType = "float32"
	Float64 DType = "float64"
	String  DType = "string"
	Binary  DType = "binary"
)

// Column describes one column of a dataset.
type Column struct {
	Name  string
	DType DType
	// Shape is that of one record's value, and empty for a scalar.
	Shape []int
}

// Every dataset starts with these columns.
const (
	planesColumn = iota
	policyColumn
	outcomeColumn
	coreColumns
)

// Size returns the number of values per record.
func (c Column) Size() int {
	size := 1
	for _, n := range c.Shape {
		size *= n
	}
	return size
}

// String returns text such as "bool[18,19,19] planes".
func (c Column) String() string {
	sizes := make([]string, len(c.Shape))
	for i, n := range c.Shape {
		sizes[i] = strconv.Itoa(n)
	}
	return fmt.Sprintf("%s[%s] %s", c.DType, strings.Join(sizes, ","), c.Name)
}

var canonical = regexp.MustCompile(
	`^\[(bool|uint8|float32)\[\d+,\d+,\d+] planes float32\[\d+] policy float32\[] outcome]$`)

func checkCanonical(columns []Column) error {
	if core := columns[:min(coreColumns, len(columns))]; !canonical.MatchString(fmt.Sprint(core)) {
		return fmt.Errorf("expected planes, policy and outcome, found %v", core)
	}
	return nil
}
