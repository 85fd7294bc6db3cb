// Package tensorinterop trains Go programs on the data that Python, Java and C# use. It needs no cgo.
//
//   - Training: [OpenArrow] gives a [Dataset] of records, examples or sequences, and a [Loader]
//     shuffles it into batches.
//   - Self-play: [AppendToBuffer] joins a replay buffer, which a loader can follow. [CreateArrow]
//     writes one file.
//   - Exports: [OpenExport], [ReadExampleExport] and [ReadSequenceExport].
//   - Tensors: [ReadTensors], [WriteTensors], [Compare] and [Scalars].
//
// The package interoptest has the assertions for "go test", and the module gotchinterop turns
// all of these into gotch's tensors.
package tensorinterop
