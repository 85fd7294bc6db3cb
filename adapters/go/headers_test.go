package tensorinterop_test

import (
	"bytes"
	"encoding/binary"
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/endian"
	"github.com/apache/arrow-go/v18/arrow/ipc"
	"github.com/apache/arrow-go/v18/arrow/memory"
	flatbuffers "github.com/google/flatbuffers/go"
)

// framed returns an Arrow file whose schema has count pointers to one field, with levels more
// below that, each with as many pointers.
func framed(name string, count, levels int) []byte {
	b := flatbuffers.NewBuilder(0)
	// table makes one that has only pointers, by their slots.
	table := func(pointers map[int]flatbuffers.UOffsetT) flatbuffers.UOffsetT {
		b.StartObject(6)
		for slot, pointer := range pointers {
			b.PrependUOffsetTSlot(slot, pointer, 0)
		}
		return b.EndObject()
	}
	text, fields := b.CreateString(name), b.CreateVectorOfTables(nil)
	for range levels + 1 {
		field := table(map[int]flatbuffers.UOffsetT{0: text, 5: fields})
		fields = b.CreateVectorOfTables(slices.Repeat([]flatbuffers.UOffsetT{field}, count))
	}
	b.Finish(table(map[int]flatbuffers.UOffsetT{1: table(map[int]flatbuffers.UOffsetT{1: fields})}))
	footer := b.FinishedBytes()
	return append(binary.LittleEndian.AppendUint32(append(make([]byte, 16), footer...), uint32(len(footer))), "ARROW1"...)
}

func TestArrowSchemasPastALimitAreRefused(t *testing.T) {
	example := seedFiles("example.arrow")[0]
	for text, file := range map[string][]byte{
		"at most 64 levels of nesting":       framed("a", 1, 65),
		"at most 131072 fields":              framed("a", 2, 60),
		"at most 67108864 bytes of names":    framed(strings.Repeat("a", 100_000), 1000, 0),
		"at most 32 axes, found 33":          rewriteArrow()(example, replacing("[3]", "[3"+strings.Repeat(",1", 32)+"]")),
		"exceeded max depth":                 rewriteArrow()(example, replacing(`{"name"`, `{"x":`+strings.Repeat("[", 10_001))),
		"is not a row-major fixed-shape ten": rewriteArrow()(example, replacing("[3]", "[4294967296,4294967296]")),
	} {
		wantRefusal(t, "records", text, file, 0)
	}
	wantRefusal(t, "records", "at most 67108864 bytes in a header", []byte("\x01\x00\x00\x04ARROW1"), 1<<27)
}

// oneColumn returns a file of sequences, with a batch for each array of JSON rows.
func oneColumn(dtype arrow.DataType, batches []string, options ...ipc.Option) []byte {
	schema := sequenceSchema(arrow.Field{Name: "features_0", Type: arrow.PrimitiveTypes.Int8}, arrow.Field{Name: "x", Type: dtype})
	var built []arrow.RecordBatch
	for _, rows := range batches {
		column, _, err := array.FromJSON(memory.DefaultAllocator, dtype, strings.NewReader(rows))
		zeros := array.NewInt8Builder(memory.DefaultAllocator)
		zeros.AppendEmptyValues(must(column, err).Len())
		built = append(built, array.NewRecordBatch(schema, []arrow.Array{zeros.NewArray(), column}, int64(column.Len())))
	}
	return arrowBytes(schema, built, options...)
}

func TestArrowBatchesPastALimitAreRefused(t *testing.T) {
	rows := oneColumn(arrow.Null, []string{"[" + strings.Repeat("null,", 76) + "null]"})
	noise := make([]byte, 200_003)
	rand.NewChaCha8([32]byte{}).Read(noise)
	packed := oneColumn(arrow.BinaryTypes.Binary, []string{string(must(json.Marshal([][]byte{noise})))}, ipc.WithZstd())
	claiming := func(size int64) []byte { return replaced(packed, integers(200_003), integers(size)) }
	view := oneColumn(arrow.BinaryTypes.StringView, []string{`["too long to be inline"]`})
	oneInteger := func(value int64) []byte { return append([]byte{1, 0, 0, 0}, integers(value)...) }
	for text, file := range map[string][]byte{
		"at most 2147483647 rows":                replaced(rows, integers(77), integers(1<<31)),
		"claims 2147483647 rows":                 replaced(replaced(rows, integers(0, 77), integers(0, 8)), integers(77), integers(1<<31-1)),
		"at most 4294967296 decompressed bytes":  claiming(1<<32 + 1),
		"claims to decompress to 8000000000":     claiming(8e9),
		"a column claims 1099511627776":          replaced(view, oneInteger(1), oneInteger(1<<40)),
		"it has a dictionary column":             oneColumn(&arrow.DictionaryType{IndexType: arrow.PrimitiveTypes.Int8, ValueType: arrow.BinaryTypes.String}, []string{`["a"]`}),
		"little-endian values, found big-endian": arrowBytes(sequenceSchema().WithEndianness(endian.BigEndian), nil),
	} {
		wantRefusal(t, "sequences", text, file, 0)
	}
}

func TestAFooterMustListEachBatchOnceAndInOrder(t *testing.T) {
	file := oneColumn(arrow.PrimitiveTypes.Int8, []string{"[1]", "[2]", "[3]"})
	first := 16 + int64(binary.LittleEndian.Uint32(file[12:]))
	list := bytes.LastIndex(file, integers(first))
	for _, order := range [][]int{{0, 0, 2}, {1, 0, 2}, {0, 2}, {1, 2}} {
		edited := slices.Clone(file)
		edited[list-4] = byte(len(order))
		for to, from := range order {
			copy(edited[list+24*to:], file[list+24*from:][:24])
		}
		wantRefusal(t, "sequences", "is not where its footer says", edited, 0)
	}
}

func TestBytesInsertedInTheLastBatchAreNoticed(t *testing.T) {
	file := oneColumn(arrow.PrimitiveTypes.Int8, []string{"[71,72,73]"})
	wantRefusal(t, "sequences", "does not end where", replaced(file, []byte("GHI"), []byte("\x00\x00\x00\x00\x00\x00\x00\x00GHI")), 0)
}

func TestPaddingPastALimitIsRefused(t *testing.T) {
	var names, values []string
	for i := range 60 {
		names, values = append(names, fmt.Sprintf("features_%d@16777216", i)), append(values, fmt.Sprintf(`"features_%d": [1]`, i))
	}
	row := "{" + strings.Join(values, ",") + "}"
	for text, path := range map[string]string{
		"at most 16777216 steps":                     ragged(t, "ALIGN_START", "features_0@16777217"),
		"at most 8589934592 bytes in a padded batch": ragged(t, "ALIGN_START", strings.Join(names, " "), "["+row+","+row+"]"),
	} {
		wantRefusal(t, "sequences", text, must(os.ReadFile(path)), 0)
	}
}
