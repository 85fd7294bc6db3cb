// Package tensorinterop trains Go programs on the data that Python, Java and C# use. It needs no cgo.
//
//   - Records: [OpenArrow] or [OpenExport] gives a [Dataset], a [Loader] shuffles and turns it,
//     and a [Writer] stores new ones.
//   - Sequences: [ReadSequences] and [ReadSequenceExport] yield padded batches.
//   - Tensors: [ReadTensors], [WriteTensors], [Compare] and [Scalars].
//
// The package interoptest has the assertions for "go test", and the module gotchinterop turns
// all of these into gotch's tensors.
package tensorinterop
