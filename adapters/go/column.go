package tensorinterop

import (
	"fmt"
	"regexp"
	"slices"
	"strings"
	"unicode/utf8"
)

// DType is the type of a column's or a tensor's values, under the name that the specification uses.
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

// The further types that a tensor may have. It has neither [String] nor [Binary].
const (
	BFloat16  DType = "bfloat16"
	Complex64 DType = "complex64"
)

var widths = map[DType]int{
	Bool: 1, Int8: 1, Uint8: 1,
	Int16: 2, Uint16: 2, Float16: 2, BFloat16: 2,
	Int32: 4, Uint32: 4, Float32: 4,
	Int64: 8, Uint64: 8, Float64: 8, Complex64: 8,
}

// Width returns the bytes that one value takes in a [Tensor], or 0 if a tensor cannot have the type.
func (d DType) Width() int { return widths[d] }

func (d DType) isText() bool { return d == String || d == Binary }

func (d DType) isInteger() bool { return strings.Contains(string(d), "int") }

// holds reports whether the type is one of integers that go up to number.
func (d DType) holds(number int) bool {
	valueBits := 8 * d.Width()
	if strings.HasPrefix(string(d), "int") {
		valueBits--
	}
	return d.isInteger() && number>>valueBits == 0
}

// Column describes one column of a dataset.
type Column struct {
	Name  string
	DType DType
	// Shape is that of one record's value, and empty for a scalar.
	Shape []int
}

// Every dataset of records starts with these columns.
const (
	planesColumn = iota
	policyColumn
	outcomeColumn
	coreColumns
)

const checksumName = "crc32c"

// RecordColumns returns the columns planes, policy and outcome, for a [Writer].
// The planes are [Bool] if every value is 0 or 1, and otherwise [Uint8] or [Float32].
func RecordColumns(planes DType, channels, height, width, moves int) []Column {
	return []Column{
		{"planes", planes, []int{channels, height, width}},
		{"policy", Float32, []int{moves}},
		{"outcome", Float32, nil},
	}
}

// Size returns the number of values per record.
func (c Column) Size() int {
	size := 1
	for _, n := range c.Shape {
		size *= n
	}
	return size
}

// valueBytes returns what one record's numbers take, with booleans packed.
func (c Column) valueBytes() int {
	if c.DType == Bool {
		return (c.Size() + 7) / 8
	}
	return c.Size() * c.DType.Width()
}

// String returns text such as "bool[18,19,19] planes".
func (c Column) String() string { return string(c.DType) + formatList(c.Shape) + " " + c.Name }

func indicesOf(columns []Column) map[string]int {
	indices := make(map[string]int, len(columns))
	for index, column := range columns {
		indices[column.Name] = index
	}
	return indices
}

// formatList returns text such as "[18,19,19]".
func formatList(numbers []int) string { return strings.ReplaceAll(fmt.Sprint(numbers), " ", ",") }

var canonical = regexp.MustCompile(
	`^\[(bool|uint8|float32)\[\d+,\d+,\d+] planes float32\[\d+] policy float32\[] outcome]$`)

func checkCanonical(columns []Column) error {
	if core := columns[:min(coreColumns, len(columns))]; !canonical.MatchString(fmt.Sprint(core)) {
		return fmt.Errorf("expected planes, policy and outcome, found %v", core)
	}
	return checkColumns(columns)
}

func checkColumns(columns []Column) error {
	taken := map[string]bool{"": true, checksumName: true}
	for _, column := range columns {
		if taken[column.Name] || strings.Contains(column.Name, "\x00") || !utf8.ValidString(column.Name) {
			return fmt.Errorf("an extra column cannot be named %q; rename it", column.Name)
		}
		taken[column.Name] = true
		if err := column.check(); err != nil {
			return err
		}
	}
	return nil
}

// check refuses a type or a shape that records cannot have.
func (c Column) check() error {
	if err := checkRank(c.Name, c.Shape); err != nil {
		return err
	}
	if arrowTypes[c.DType] == nil || c.DType.isText() && len(c.Shape) > 0 {
		return fmt.Errorf("records cannot hold the column %v; cast it or leave it out", c)
	}
	if size, ok := product(c.Shape, maxCellValues); !ok || size == 0 {
		return fmt.Errorf("expected 1 to %d values per record, found %v", maxCellValues, c)
	}
	return nil
}

func checkRank(name string, shape []int) error {
	return withName(name, checkLimit("axes", len(shape), maxRank))
}

// product multiplies sizes that came from outside. It fails if one is negative or the result,
// leaving zeros aside, passes limit.
func product(sizes []int, limit int) (int, bool) {
	result := 1
	for _, size := range sizes {
		if size < 0 || size > limit/result {
			return 0, false
		}
		result *= max(size, 1)
	}
	if slices.Contains(sizes, 0) {
		return 0, true
	}
	return result, true
}
