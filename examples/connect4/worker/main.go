// Command worker plays Connect Four against itself with an ONNX net, and appends to a replay buffer.
//
//	worker NET.onnx BUFFER GAMES SEED
package main

import (
	"cmp"
	"errors"
	"log"
	"math/rand/v2"
	"os"
	"slices"
	"strconv"

	"onnxinterop"
	"tensorinterop"
)

// So many moves are drawn by their visits. After them, the most visited one is played.
const drawnPlies = 8

var encoding = tensorinterop.Encoding{Name: "connect4", FirstRow: "top", Outcome: "mover", Symmetries: "mirror"}

type game struct {
	position
	records tensorinterop.Batch
}

// move records the position with the search's shares of visits, and plays on.
func (g *game) move(root *node, random *rand.Rand) {
	var policy [columns]float32
	chosen := slices.MaxFunc(root.children, func(a, b *node) int { return cmp.Compare(a.visits, b.visits) })
	drawn := random.Float64() * simulations
	for _, child := range root.children {
		policy[child.move] = float32(child.visits / simulations)
		if g.records.Len() < drawnPlies && drawn >= 0 && drawn < child.visits {
			chosen = child
		}
		drawn -= child.visits
	}
	g.records.Planes, g.records.Policy = g.appendPlanes(g.records.Planes), append(g.records.Policy, policy[:]...)
	g.records.Outcome, g.position = append(g.records.Outcome, 0), chosen.position
}

func play(net *onnxinterop.Predictor, writer *tensorinterop.BufferWriter, running []game, random *rand.Rand) error {
	for len(running) > 0 {
		roots := make([]*node, len(running))
		for i, game := range running {
			roots[i] = &node{position: game.position}
		}
		if err := search(net, roots, random); err != nil {
			return err
		}
		var unfinished []game
		for i, game := range running {
			game.move(roots[i], random)
			value, isOver := game.result()
			if !isOver {
				unfinished = append(unfinished, game)
				continue
			}
			for ply := range slices.Backward(game.records.Outcome) {
				value = 0 - value // Never -0.0.
				game.records.Outcome[ply] = value
			}
			if err := writer.Write(&game.records); err != nil {
				return err
			}
		}
		running = unfinished
	}
	return nil
}

func work(netPath, buffer string, games, seed uint64) error {
	net, err := onnxinterop.Open(netPath, onnxinterop.Options{Threads: 1})
	if err != nil {
		return err
	}
	defer net.Close()
	writer, err := tensorinterop.AppendToBuffer(buffer, tensorinterop.RecordColumns(tensorinterop.Bool, 2, rows, columns, columns), encoding)
	if err != nil {
		return err
	}
	return errors.Join(play(net, writer, make([]game, games), rand.New(rand.NewPCG(seed, 0))), writer.Close())
}

func main() {
	log.SetFlags(0)
	if len(os.Args) != 5 {
		log.Fatal("usage: worker NET.onnx BUFFER GAMES SEED")
	}
	games, badGames := strconv.ParseUint(os.Args[3], 10, 20)
	seed, badSeed := strconv.ParseUint(os.Args[4], 10, 64)
	if err := errors.Join(badGames, badSeed); err != nil {
		log.Fatal(err)
	}
	if err := work(os.Args[1], os.Args[2], games, seed); err != nil {
		log.Fatal(err)
	}
}
