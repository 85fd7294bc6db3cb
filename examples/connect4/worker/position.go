package main

import "math/bits"

const rows, columns = 6, 7

// position has seven bits for each column, from the bottom up. The seventh stays empty, so that no line wraps.
type position struct{ mover, opponent uint64 }

func (p position) isOpen(column int) bool { return (p.mover|p.opponent)>>(7*column+rows-1)&1 == 0 }

func (p position) after(column int) position {
	taken := p.mover | p.opponent
	return position{p.opponent, p.mover | (taken+1<<(7*column))&^taken}
}

// result is for the mover.
func (p position) result() (value float32, isOver bool) {
	for _, step := range []int{1, 6, 7, 8} {
		if pairs := p.opponent & (p.opponent >> step); pairs&(pairs>>(2*step)) != 0 {
			return -1, true
		}
	}
	return 0, bits.OnesCount64(p.mover|p.opponent) == rows*columns
}

// appendPlanes appends [2,6,7]: the mover's stones and the opponent's, with row 0 at the top.
func (p position) appendPlanes(planes []float32) []float32 {
	for _, stones := range []uint64{p.mover, p.opponent} {
		for point := range rows * columns {
			planes = append(planes, float32(stones>>(7*(point%columns)+rows-1-point/columns)&1))
		}
	}
	return planes
}
