// Command train fits a small policy-value network to canonical records, with gotch.
//
//	interop convert interop/demo -o demo.arrow
//	go run ./examples/train demo.arrow
package main

import (
	"flag"
	"fmt"
	"log"
	"math"
	"runtime"

	"github.com/sugarme/gotch"
	"github.com/sugarme/gotch/nn"
	"github.com/sugarme/gotch/ts"

	"gotchinterop"
	"tensorinterop"
)

const filters = 32

type network struct {
	trunk        []*nn.Conv2D
	points       *nn.Conv2D
	pass, winner *nn.Linear
}

func newNetwork(root *nn.Path, planes int64) *network {
	// This is PyTorch's range. gotch's default weights are so large that the loss starts above 1,000.
	weights := func(inputs int64) nn.Init {
		bound := 1 / math.Sqrt(float64(inputs))
		return nn.NewUniformInit(-bound, bound)
	}
	conv := func(name string, in, out, side int64) *nn.Conv2D {
		config := nn.NewConv2DConfig(nn.WithPadding2D(side/2), nn.WithWsInit2D(weights(in*side*side)))
		return nn.NewConv2D(root.Sub(name), in, out, side, config)
	}
	linear := func(name string) *nn.Linear {
		return nn.NewLinear(root.Sub(name), filters, 1, &nn.LinearConfig{WsInit: weights(filters), Bias: true})
	}
	return &network{
		trunk:  []*nn.Conv2D{conv("first", planes, filters, 3), conv("second", filters, filters, 3)},
		points: conv("points", filters, 1, 1),
		pass:   linear("pass"),
		winner: linear("winner"),
	}
}

// losses passes every tensor that it makes through keep.
func (n *network) losses(batch *gotchinterop.Batch, keep func(*ts.Tensor) *ts.Tensor) (policy, value *ts.Tensor) {
	features := batch.Planes
	for _, layer := range n.trunk {
		features = keep(layer.Forward(features).MustRelu(true))
	}
	pooled := keep(features.MustMeanDim([]int64{2, 3}, false, gotch.Float, false))
	points := keep(n.points.Forward(features).MustFlatten(1, -1, true))
	logits := ts.MustCat([]*ts.Tensor{points, keep(n.pass.Forward(pooled))}, 1)
	policy = logits.MustLogSoftmax(1, gotch.Float, true).MustMul(batch.Policy, true).
		MustSumDimIntlist([]int64{1}, false, gotch.Float, true).
		MustMul(batch.PolicyMask, true).MustMean(gotch.Float, true).MustNeg(true)
	value = n.winner.Forward(pooled).MustFlatten(0, -1, true).MustTanh(true).MustSub(batch.Outcome, true).
		MustSquare(true).MustMul(batch.OutcomeMask, true).MustMean(gotch.Float, true)
	return keep(policy), keep(value)
}

// step drops its tensors at its end. Until then, that also keeps the garbage collector from
// freeing one that libtorch is still using.
func (n *network) step(batch *gotchinterop.Batch, optimizer *nn.Optimizer) (policyLoss, valueLoss float64, err error) {
	var made []*ts.Tensor
	keep := func(tensor *ts.Tensor) *ts.Tensor {
		made = append(made, tensor)
		return tensor
	}
	policy, value := n.losses(batch, keep)
	err = optimizer.BackwardStep(keep(policy.MustAdd(value, false)))
	policyLoss, valueLoss = policy.MustFloat64Value(nil), value.MustFloat64Value(nil)
	for _, tensor := range made {
		tensor.MustDrop()
	}
	return policyLoss, valueLoss, err
}

func train(path string, epochs int, device gotch.Device) error {
	// libtorch turns gradients off per thread. A goroutine that moved within ts.NoGrad,
	// which every layer's constructor calls, would leave them off on the first.
	runtime.LockOSThread()
	defer runtime.UnlockOSThread()

	records, err := tensorinterop.OpenArrow(path)
	if err != nil {
		return err
	}
	loader, err := tensorinterop.NewLoader(records, tensorinterop.LoaderOptions{BatchSize: 64, ReuseBatch: true})
	if err != nil {
		return err
	}
	store := nn.NewVarStore(device)
	net := newNetwork(store.Root(), int64(records.Columns[0].Shape[0]))
	optimizer, err := nn.DefaultAdamConfig().Build(store, 3e-3)
	if err != nil {
		return err
	}
	for epoch := range epochs {
		var policySum, valueSum float64
		for batch, err := range gotchinterop.Batches(loader.Batches(), device) {
			if err != nil {
				return err
			}
			policy, value, err := net.step(batch, optimizer)
			if err != nil {
				return err
			}
			policySum, valueSum = policySum+policy, valueSum+value
		}
		count := float64(loader.Len())
		fmt.Printf("epoch %d: policy loss %.3f, value loss %.3f\n", epoch, policySum/count, valueSum/count)
	}
	return nil
}

func main() {
	log.SetFlags(0)
	epochs := flag.Int("epochs", 5, "passes over the records")
	if flag.Parse(); flag.NArg() != 1 {
		log.Fatal("usage: train [-epochs N] RECORDS.arrow")
	}
	if err := train(flag.Arg(0), *epochs, gotch.CudaIfAvailable()); err != nil {
		log.Fatal(err)
	}
}
