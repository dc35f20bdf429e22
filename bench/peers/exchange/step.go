//go:build linux && amd64 && cgo

package main

import (
	"fmt"
	"math"
	"unsafe"

	"github.com/weftfabric/weft/bench/internal/pass"
)

// A step is a call from src into dst, and then the local pass.

// next is the local pass of a call whose src and dst are equally long.
func next(src, dst []float32, rank, size, step int) {
	pass.ScaleVectors(unsafe.Pointer(&src[0]), unsafe.Pointer(&dst[0]), 4*len(src), scaleFor(size), kFor(rank, step))
}

// nextBlocks is next where one of the two may be a multiple of the other.
func nextBlocks(src, dst []float32, rank, size, step int) {
	for len(src) > len(dst) {
		next(src[:len(dst)], dst, rank, size, step)
		src = src[len(dst):]
	}
	for ; len(dst) > 0; dst = dst[len(src):] {
		next(src, dst, rank, size, step)
	}
}

// The C loop has the same two formulas. k changes with rank and step, so a stale or skipped exchange fails the check.
func scaleFor(size int) float32   { return 0.5 / float32(size) }
func kFor(rank, step int) float32 { return float32(1 + rank + step&63*3) }

// period is how often a block of the first input repeats. It is prime, so that a misplaced chunk shows.
const period = 61

// firstInput fills both buffers, whose blocks have n elements.
func firstInput(b buffers, n, rank int) {
	for _, buffer := range [][]float32{b.dst, b.src} {
		for at := 0; at < len(buffer); at += n {
			block := buffer[at : at+n]
			for i := range min(period, n) {
				block[i] = float32(i*(rank+2) + 1 + 7*at/n)
			}
			for filled := period; filled < n; filled *= 2 {
				copy(block[filled:], block[:filled])
			}
		}
	}
}

// replayed is the length of a block in a replay: one period, in whole vectors.
const replayed = period + 3

// replay takes the steps of all ranks in plain Go, leaving out one step's call if skipped is its number.
func (c *call) replay(size, steps, skipped int) []buffers {
	ranks := make([]buffers, size)
	for rank := range ranks {
		ranks[rank] = c.buffers(ordinary(replayed*size), replayed, size)
		firstInput(ranks[rank], replayed, rank)
	}
	for step := range steps {
		for to := 0; to < size && step != skipped; to++ {
			c.receive(ranks, to, step)
		}
		for rank, b := range ranks {
			if c.passes(rank, size, step) {
				nextBlocks(b.src, b.dst, rank, size, step)
			}
		}
	}
	return ranks
}

func (c *call) receive(ranks []buffers, to, step int) {
	block := func(buffer []float32, index int) []float32 { return buffer[index*replayed%len(buffer):][:replayed] }
	for from, b := range ranks {
		if !c.sends(from, to, len(ranks), step) {
			continue
		}
		dst := block(ranks[to].dst, from)
		for i, v := range block(b.src, to) {
			if c.reduces && from > 0 {
				v += dst[i]
			}
			dst[i] = v
		}
	}
}

// check compares every element of a result, whose blocks have n elements, with that of a replay.
// With narrow set the call summed the same bytes as bfloat16, and the high halves are compared.
func check(dst []float32, n int, want []float32, narrow bool) error {
	tolerance := 1e-5 // for another order of summing
	if narrow {
		tolerance = 1.0 / 20
	}
	for block := 0; block*n < len(dst); block++ {
		want := want[block*replayed:]
		for at, end := block*n, (block+1)*n; at < end; at += period {
			for i, got := range dst[at:min(at+period, end)] {
				if got != want[i] && !(math.Abs(float64(got-want[i])) <= tolerance*float64(want[i])) {
					return fmt.Errorf("wrong result: element %d is %v, want %v", at+i, got, want[i])
				}
			}
		}
	}
	return nil
}
