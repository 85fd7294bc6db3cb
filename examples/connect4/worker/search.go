package main

import (
	"cmp"
	"errors"
	"math"
	"math/rand/v2"
	"slices"

	"onnxinterop"
	"tensorinterop"
)

const simulations, exploration = 32, 1.5

type node struct {
	position
	move          int
	prior, visits float64
	// total is the sum of the values found below it, for the player who moved here.
	total    float64
	children []*node
}

func (n *node) pathToLeaf() []*node {
	path := []*node{n}
	for len(n.children) > 0 {
		n = slices.MaxFunc(n.children, func(a, b *node) int { return cmp.Compare(n.urgency(a), n.urgency(b)) })
		path = append(path, n)
	}
	return path
}

func (n *node) urgency(child *node) float64 {
	return child.total/max(child.visits, 1) + exploration*child.prior*math.Sqrt(n.visits)/(1+child.visits)
}

func (n *node) expand(weights [columns]float64) {
	for move := range weights {
		if !n.isOpen(move) {
			weights[move] = 0
		}
	}
	for move, prior := range shares(weights) {
		if n.isOpen(move) {
			n.children = append(n.children, &node{position: n.after(move), move: move, prior: prior})
		}
	}
}

func shares(weights [columns]float64) [columns]float64 {
	sum := 0.0
	for _, weight := range weights {
		sum += weight
	}
	for move := range weights {
		weights[move] /= sum
	}
	return weights
}

// priors are the softmax of the logits, with Dirichlet noise unless that is nil.
func priors(logits []float32, noise *rand.Rand) (weights [columns]float64) {
	for move, logit := range logits {
		weights[move] = math.Exp(float64(logit - slices.Max(logits)))
	}
	if weights = shares(weights); noise != nil {
		var draws [columns]float64
		for move := range draws {
			draws[move] = noise.ExpFloat64()
		}
		for move, share := range shares(draws) {
			weights[move] += share / 3
		}
	}
	return weights
}

func evaluate(net *onnxinterop.Predictor, paths [][]*node) (logits, values []float32, err error) {
	var planes []float32
	for _, path := range paths {
		planes = path[len(path)-1].appendPlanes(planes)
	}
	outputs, err := net.Predict(tensorinterop.TensorOf("planes", planes, len(paths), 2, rows, columns))
	if err != nil {
		return nil, nil, err
	}
	if len(outputs) != 2 || outputs[0].Size() != len(paths)*columns || outputs[1].Size() != len(paths) {
		return nil, nil, errors.New("expected a net with the outputs policy [n,7] and value [n,1]")
	}
	if logits, err = tensorinterop.Values[float32](outputs[0]); err != nil {
		return nil, nil, err
	}
	values, err = tensorinterop.Values[float32](outputs[1])
	return logits, values, err
}

// search grows the trees in step, so that the net gets batches.
func search(net *onnxinterop.Predictor, roots []*node, noise *rand.Rand) error {
	paths := make([][]*node, len(roots))
	for range 1 + simulations {
		for i, root := range roots {
			paths[i] = root.pathToLeaf()
		}
		logits, guesses, err := evaluate(net, paths)
		if err != nil {
			return err
		}
		for i, path := range paths {
			leaf := path[len(path)-1]
			value, isOver := leaf.result()
			if !isOver {
				leaf.expand(priors(logits[i*columns:][:columns], noise))
				value = guesses[i]
			}
			for _, passed := range slices.Backward(path) {
				value = -value
				passed.visits, passed.total = passed.visits+1, passed.total+float64(value)
			}
		}
		noise = nil // Only the roots get any.
	}
	return nil
}
