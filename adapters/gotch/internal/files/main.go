// Command files has real gotch read and write its own formats, for tests/formats/test_gotch_real.py.
// Its arguments are any number of VERB SOURCE TARGET, and the other side is always safetensors.
package main

import (
	"log"
	"os"
	"runtime"
	"slices"
	"strings"

	"github.com/sugarme/gotch"
	"github.com/sugarme/gotch/nn"
	"github.com/sugarme/gotch/ts"

	"gotchinterop"
	"tensorinterop"
)

func main() {
	for arguments := range slices.Chunk(os.Args[1:], 3) {
		switch verb, source, target := arguments[0], arguments[1], arguments[2]; verb {
		case "ts.Load":
			write(target, []ts.NamedTensor{{Tensor: must(ts.Load(source))}})
		case "ts.LoadMulti":
			write(target, must(ts.LoadMulti(source)))
		case "ts.ReadNpz":
			write(target, must(ts.ReadNpz(source)))
		case "VarStore.Load":
			// The target gives the variables their names, types and shapes.
			store, variables := storeOf(read(target))
			check(store.Load(source))
			write(target, variables)
		case "Tensor.Save":
			tensor := read(source)[0].Tensor
			check(tensor.Save(target))
			check(tensor.Drop())
		case "ts.SaveMultiNew":
			tensors := read(source)
			check(ts.SaveMultiNew(tensors, target))
			runtime.KeepAlive(tensors)
		case "VarStore.Save":
			store, _ := storeOf(read(source))
			check(store.Save(target))
			runtime.KeepAlive(store)
		default:
			log.Fatalf("unknown verb %q", verb)
		}
	}
}

func storeOf(tensors []ts.NamedTensor) (store *nn.VarStore, variables []ts.NamedTensor) {
	store = nn.NewVarStore(gotch.CPU)
	for _, named := range tensors {
		path, parts := store.Root(), strings.Split(named.Name, ".")
		for _, part := range parts[:len(parts)-1] {
			path = path.Sub(part)
		}
		variable := must(path.Add(parts[len(parts)-1], named.Tensor, false))
		variables = append(variables, ts.NamedTensor{Name: named.Name, Tensor: variable})
		check(named.Tensor.Drop())
	}
	return store, variables
}

func read(path string) []ts.NamedTensor {
	return must(gotchinterop.ToNamed(must(tensorinterop.ReadTensors(path)), gotch.CPU))
}

func write(path string, tensors []ts.NamedTensor) {
	check(tensorinterop.WriteTensors(path, must(gotchinterop.FromNamed(tensors))...))
}

func must[T any](value T, err error) T {
	check(err)
	return value
}

func check(err error) {
	if err != nil {
		log.Fatal(err)
	}
}
