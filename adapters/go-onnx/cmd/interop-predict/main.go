// Command interop-predict runs models for "interop verify". schemas/verify.md says how.
package main

import (
	"fmt"
	"log"
	"os"
	"path/filepath"
	"strconv"

	"onnxinterop"
	"tensorinterop"
)

func main() {
	log.SetFlags(0)
	version, err := onnxinterop.Version()
	if err != nil {
		log.Fatal(err)
	}
	for _, folder := range os.Args[1:] {
		if err := run(folder); err != nil {
			log.Fatal(err)
		}
	}
	fmt.Println("onnxruntime", version, "in Go")
}

func run(folder string) error {
	net, err := onnxinterop.Open(filepath.Join(folder, "model.onnx"), onnxinterop.Options{Threads: 1})
	if err != nil {
		return err
	}
	defer net.Close()
	inputs, err := tensorinterop.ReadTensors(filepath.Join(folder, "inputs.safetensors"))
	if err != nil {
		return err
	}
	for i, input := range inputs {
		position, err := strconv.Atoi(input.Name)
		if err != nil {
			return err
		}
		inputs[i].Name = net.Inputs[position].Name
	}
	outputs, err := net.Predict(inputs...)
	if err != nil {
		return err
	}
	for i := range outputs {
		outputs[i].Name = strconv.Itoa(i)
	}
	return tensorinterop.WriteTensors(filepath.Join(folder, "outputs.safetensors"), outputs...)
}
