// Command host runs the cases of model_runners.py in gotch. It is built beside them, with a
// cases.go that lists their constructors.
package main

import (
	"fmt"
	"log"
	"os"
	"path/filepath"
	"reflect"
	"runtime"
	"runtime/debug"

	"github.com/sugarme/gotch"
	"github.com/sugarme/gotch/nn"
	"github.com/sugarme/gotch/ts"
)

const learningRate = 0.01

func main() {
	runtime.LockOSThread() // libtorch keeps a switch for gradients in each thread.
	for i, build := range cases {
		if err := run(fmt.Sprintf("case%d", i), build); err != nil {
			log.Fatalf("case%d: %v", i, err)
		}
	}
	info, _ := debug.ReadBuildInfo()
	if err := os.WriteFile("library", []byte("gotch "+info.Deps[0].Version), 0o644); err != nil {
		log.Fatal(err)
	}
}

func run(folder string, build func(*nn.Path) any) error {
	vs := nn.NewVarStore(gotch.CPU)
	net := build(vs.Root())
	if err := vs.Load(filepath.Join(folder, "model", "weights.gt")); err != nil {
		return err
	}
	inputs, labels := load(folder, "input"), load(folder, "label")
	if err := save(folder, "output", forward(net, inputs, false)); err != nil || labels == nil {
		return err
	}
	if err := step(vs, forward(net, inputs, true), labels); err != nil {
		return err
	}
	if err := vs.Save(filepath.Join(folder, "trained")); err != nil {
		return err
	}
	return save(folder, "trained_output", forward(net, inputs, false))
}

// forward uses reflection, since each network has its own number of inputs and outputs.
func forward(net any, inputs []*ts.Tensor, train bool) (outputs []*ts.Tensor) {
	var arguments []reflect.Value
	for _, input := range inputs {
		arguments = append(arguments, reflect.ValueOf(input))
	}
	arguments = append(arguments, reflect.ValueOf(train))
	for _, result := range reflect.ValueOf(net).MethodByName("ForwardT").Call(arguments) {
		outputs = append(outputs, result.Interface().(*ts.Tensor))
	}
	return outputs
}

// step descends the sum of the outputs' mean squared errors.
func step(vs *nn.VarStore, outputs, labels []*ts.Tensor) error {
	optimizer, err := nn.DefaultSGDConfig().Build(vs, learningRate)
	if err != nil {
		return err
	}
	loss := ts.MustZeros([]int64{1}, gotch.Float, gotch.CPU)
	for i, output := range outputs {
		part := output.MustMseLoss(labels[i], 1, true)
		loss = loss.MustAdd(part, true)
		part.MustDrop()
	}
	defer runtime.KeepAlive(labels)
	defer loss.MustDrop()
	return optimizer.BackwardStep(loss)
}

func load(folder, role string) (tensors []*ts.Tensor) {
	paths, _ := filepath.Glob(filepath.Join(folder, role+"_*"))
	for i := range paths {
		tensors = append(tensors, ts.MustLoad(fmt.Sprintf("%s/%s_%d", folder, role, i)))
	}
	return tensors
}

func save(folder, role string, tensors []*ts.Tensor) error {
	for i, tensor := range tensors {
		if err := tensor.Save(fmt.Sprintf("%s/%s_%d", folder, role, i)); err != nil {
			return err
		}
		tensor.MustDrop()
	}
	return nil
}
