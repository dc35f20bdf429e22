//go:build linux && amd64 && cgo

package main

import (
	"bytes"
	"fmt"
	"math"
	"unsafe"

	"github.com/weftfabric/weft/bench/peers/exchange/rival"
)

// Calls move whole units: blocks or, with unequal counts, quarters of blocks. Each unit of the first input repeats
// with a short period, and so does each unit of every result, but for the tail that a shortened call may leave out.
// So a replay on short units tells what every element of a result should be.
const (
	period = 61 // prime, so that a misplaced chunk shows
	tail   = rival.Lengths - 1
	none   = -1
)

func (c *call) unitsInBlock() int {
	if c.unequal {
		return 4
	}
	return 1
}

// shorten returns the length in a replay of a unit of n elements. It drops whole periods only.
func shorten(n int) int {
	if n < period+tail {
		return n
	}
	return period + tail + (n-tail)%period
}

// firstInput fills both buffers, whose blocks have n elements.
func (c *call) firstInput(b buffers, n, rank int) {
	n /= c.unitsInBlock()
	for _, buffer := range [][]float32{b.dst, b.src} {
		for at := 0; at < len(buffer); at += n {
			unit := buffer[at : at+n]
			for i := range min(period, n) {
				unit[i] = float32(i*(rank+2) + 1 + 7*at/n)
			}
			for filled := period; filled < n; filled *= 2 {
				copy(unit[filled:], unit[:filled])
			}
		}
	}
}

// replay takes the steps of all ranks in plain Go, leaving out one step's call if skipped is its number.
func (c *call) replay(n, size, steps, skipped int) []buffers {
	n = shorten(n/c.unitsInBlock()) * c.unitsInBlock()
	ranks, inputs := make([]buffers, size), make([][]float32, size)
	for rank := range ranks {
		ranks[rank] = c.buffers(ordinary(n*size), n, rank, size)
		c.firstInput(ranks[rank], n, rank)
	}
	for step := range steps {
		for rank, b := range ranks {
			inputs[rank] = append(inputs[rank][:0], b.src...)
		}
		for rank, b := range ranks {
			if step != skipped {
				c.receive(b.dst, inputs, n, rank, step)
			}
			if c.passes(rank, step) {
				nextBlocks(b.src, b.dst, scaleFor(size), kFor(rank, step))
			}
		}
	}
	return ranks
}

func (c *call) receive(dst []float32, inputs [][]float32, n, to, step int) {
	size := len(inputs)
	for from, src := range inputs {
		if !c.sends(from, to, size, step) {
			continue
		}
		for before := 0; c.scatters && before < to; before++ {
			src = src[c.count(n, from, before, size):]
		}
		count := c.count(n, from, to, size)
		if c.shortened {
			count -= step % rival.Lengths
		}
		for i, v := range src[:count] {
			if c.reduces && from > 0 {
				v += dst[i]
			}
			dst[i] = v
		}
		if c.gathers {
			dst = dst[count:]
		}
	}
}

// check compares every element of a result, whose blocks have n elements, with that of a replay.
func (c *call) check(dst []float32, n int, replayed []float32) error {
	const tolerance = 1e-5 // for another order of summing
	n /= c.unitsInBlock()
	short := shorten(n)
	for unit := range len(dst) / n {
		got, wanted := dst[unit*n:][:n], replayed[unit*short:][:short]
		if n > short && bytes.Equal(bytesOf(got[period:n-tail]), bytesOf(got[:n-tail-period])) && bytes.Equal(bytesOf(got[n-short:]), bytesOf(wanted)) {
			continue // the same verdict, sooner
		}
		for i, v := range got {
			want := wanted[i%period]
			if i >= n-short {
				want = wanted[i-(n-short)]
			}
			if !(math.Abs(float64(v-want)) <= tolerance*float64(want)) {
				return fmt.Errorf("wrong result: element %d is %v, want %v", unit*n+i, v, want)
			}
		}
	}
	return nil
}

func bytesOf(s []float32) []byte {
	return unsafe.Slice((*byte)(unsafe.Pointer(unsafe.SliceData(s))), 4*len(s))
}
