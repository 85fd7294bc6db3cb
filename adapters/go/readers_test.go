package tensorinterop_test

import (
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"iter"
	"os"
	"path/filepath"
	"strings"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/ipc"
	"github.com/apache/arrow-go/v18/arrow/memory"

	ti "tensorinterop"
)

// reader is one way into the adapter, and the file that the fuzzers change for it.
type reader struct {
	// path and file are within a copy of the vectors.
	path, file string
	// read writes out all that it finds, and panics if that is not well formed.
	read    func(path string, found io.Writer) error
	rewrite rewriter
	// checked is true if checksums cover the values.
	checked bool
	seeds   func() [][]byte
}

var readers = map[string]reader{
	"records": {"a.arrow", "a.arrow", readRecords(ti.OpenArrow), rewriteArrow(), true, func() [][]byte {
		return withEachCodec(seedFiles("*.arrow"))
	}},
	"sequences": {"a.arrow", "a.arrow", readSequences, rewriteArrow(), true, func() [][]byte {
		return withEachCodec(append(seedFiles("sequences/*.arrow"), awkwardExtras()))
	}},
	"loaded":            {"a.arrow", "a.arrow", loadTable, rewriteArrow(), false, seedsOf("examples/*.arrow")},
	"safetensors":       {"a.safetensors", "a.safetensors", readTensors, rewriteSafetensors, false, seedsOf("*/*.safetensors")},
	"records npz":       inExport("exports", "/batch-000000.npz", readRecords(ti.OpenExport), rewriteNpz),
	"records manifest":  inExport("exports", ".manifest.json", readRecords(ti.OpenExport), rewriteText),
	"records extras":    inExport("exports", ".extras.arrow", readRecords(ti.OpenExport), rewriteArrow()),
	"sequence npz":      inExport("sequences/exports", "/batch-000000.npz", readSequenceExport, rewriteNpz),
	"sequence manifest": inExport("sequences/exports", ".manifest.json", readSequenceExport, rewriteText),
}

func inExport(folder, suffix string, read func(string, io.Writer) error, rewrite rewriter) reader {
	path := folder + "/gotch"
	return reader{path, path + suffix, read, rewrite, strings.HasSuffix(suffix, ".npz"), func() [][]byte {
		file := seedFiles(path + suffix)[0]
		return [][]byte{file, rewrite(file, unchanged)}
	}}
}

func seedsOf(pattern string) func() [][]byte { return func() [][]byte { return seedFiles(pattern) } }

func seedFiles(pattern string) (files [][]byte) {
	for _, path := range must(filepath.Glob(filepath.Join(vectors, pattern))) {
		files = append(files, must(os.ReadFile(path)))
	}
	return files
}

func withEachCodec(files [][]byte) (all [][]byte) {
	for _, file := range files {
		all = append(all, file, rewriteArrow(ipc.WithZstd())(file, unchanged), rewriteArrow(ipc.WithLZ4())(file, unchanged))
	}
	return all
}

// awkwardExtras has columns that a trainer ignores, but that arrow-go decodes all the same.
func awkwardExtras() []byte {
	number := arrow.Field{Name: "n", Type: arrow.PrimitiveTypes.Int8, Nullable: true}
	schema := sequenceSchema(
		arrow.Field{Name: "features_0", Type: arrow.ListOf(arrow.PrimitiveTypes.Uint8)},
		arrow.Field{Name: "crc32c", Type: arrow.PrimitiveTypes.Uint32},
		arrow.Field{Name: "view", Type: arrow.BinaryTypes.StringView},
		arrow.Field{Name: "time", Type: &arrow.TimestampType{TimeZone: "UTC"}},
		arrow.Field{Name: "map", Type: arrow.MapOf(arrow.BinaryTypes.String, arrow.StructOf(number))},
		arrow.Field{Name: "union", Type: arrow.DenseUnionOf([]arrow.Field{number}, []arrow.UnionTypeCode{3})},
		arrow.Field{Name: "runs", Type: arrow.RunEndEncodedOf(arrow.PrimitiveTypes.Int32, number.Type)})
	batch, _, err := array.RecordFromJSON(memory.DefaultAllocator, schema, strings.NewReader(`[{
		"features_0": [49,50,51,52,53,54,55,56,57], "crc32c": 3808858755, "view": "too long to be inline",
		"time": 5, "map": [{"key": "a", "value": {"n": 1}}], "union": [3, 7], "runs": 4}]`))
	return arrowBytes(schema, []arrow.RecordBatch{must(batch, err)})
}

func sequenceSchema(fields ...arrow.Field) *arrow.Schema {
	return arrow.NewSchema(fields, new(arrow.MetadataFrom(map[string]string{"interop.kind": "sequences", "interop.version": "1"})))
}

func describe(found io.Writer, tensors ...ti.Tensor) {
	for _, tensor := range tensors {
		check(tensor.Check())
		fmt.Fprintf(found, "%v %x\n", tensor, sha256.Sum256(tensor.Data))
	}
}

func readRecords(open func(string) (*ti.Dataset, error)) func(string, io.Writer) error {
	return func(path string, found io.Writer) error {
		dataset, err := open(path)
		if err != nil {
			return err
		}
		options := ti.LoaderOptions{BatchSize: 2}
		for _, column := range dataset.Columns[3:] {
			options.Columns = append(options.Columns, column.Name)
		}
		// Each way of reading gets its turn, whatever the others say.
		digest, digestErr := dataset.Digest(found)
		batches, batchesErr := collect(dataset.Batches())
		loader, err := ti.NewLoader(dataset, options)
		if err != nil {
			return err
		}
		shuffled, err := collect(loader.Epoch(0))
		for _, batch := range append(batches, shuffled...) {
			describe(found, batch.Tensors()...)
			fmt.Fprintln(found, batch.Extras)
		}
		fmt.Fprintln(found, digest, dataset.Encoding)
		return errors.Join(digestErr, batchesErr, err)
	}
}

func loadTable(path string, found io.Writer) error {
	dataset, err := ti.OpenArrow(path)
	if err != nil {
		return err
	}
	loader, err := ti.NewLoader(dataset, ti.LoaderOptions{BatchSize: 3})
	if err != nil {
		return err
	}
	batches, err := collect(loader.Batches())
	for _, batch := range batches {
		describe(found, batch.Tensors()...)
	}
	return err
}

func readSequences(path string, found io.Writer) error {
	return describeSequences(ti.ReadSequences(path, 2), found)
}

func readSequenceExport(path string, found io.Writer) error {
	return describeSequences(ti.ReadSequenceExport(path), found)
}

func describeSequences(sequences iter.Seq2[*ti.SequenceBatch, error], found io.Writer) error {
	batches, err := collect(sequences)
	for _, batch := range batches {
		fmt.Fprintln(found, batch.Len())
		describe(found, batch.Tensors()...)
	}
	return err
}

func readTensors(path string, found io.Writer) error {
	tensors, err := ti.ReadTensors(path)
	describe(found, tensors...)
	return err
}
