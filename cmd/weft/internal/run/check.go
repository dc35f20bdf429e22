package run

import (
	"bytes"
	"crypto/subtle"
	"slices"

	"github.com/weftfabric/weft/internal/calls"
)

const seed = 0x77656674

// prepare gives each core its buffers, and works out what its dst must hold.
func (s Spec) prepare(cores []core, groups [][]*core) {
	inputs := calls.NewExact(s.Element.Type)
	calls.InParallel(len(cores), func(i int) {
		c := &cores[i]
		src, dst := s.sizes(c.Ranks)
		if s.Call.Sends(c.Position) {
			c.src = calls.Buffer(int(src))
			inputs.Fill(c.src, seed, uint64(i)+1, s.Op, c.Rank, c.Ranks)
		}
		if s.Call.Receives(c.Position) {
			c.dst = calls.Buffer(int(dst))
		}
	})
	for _, group := range groups {
		s.expect(group)
	}
	calls.InParallel(len(cores), func(i int) {
		c := &cores[i]
		c.poison()
		if s.Call.InPlace {
			copy(c.dst, c.src)
		}
	})
}

func (s Spec) expect(group []*core) {
	if s.Call.Scans() {
		var operands [][]byte
		for _, c := range group {
			operands = append(operands, c.src)
		}
		for rank, result := range s.Call.Scanned(s.Element.Type, s.Op, operands) {
			group[rank].want = slices.Values([][]byte{result})
		}
		return
	}
	blocks, _ := s.Call.Blocks(len(group))
	size := len(group[0].src) / max(blocks, 1)
	if s.Call.Senders != calls.Everyone || !s.Call.Reduces {
		source := func(rank, block int) []byte { return group[rank].src[block*size:][:size] }
		for _, c := range group {
			c.want = s.Call.Expected(s.Element, s.Op, c.Position, source)
		}
		return
	}
	// One reduction of every src whole serves all the cores.
	whole := func(rank, _ int) []byte { return group[rank].src }
	reduced := slices.Collect(s.Call.Expected(s.Element, s.Op, group[0].Position, whole))[0]
	for _, c := range group {
		c.want = slices.Values([][]byte{reduced[c.Rank%blocks*size:][:len(c.dst)]})
	}
}

var poisonBits = bytes.Repeat([]byte{0x55}, 4096)

// poison makes every element of dst wrong, so that one which the call does not write is counted.
func (c *core) poison() {
	rest := c.dst
	for want := range c.want {
		for len(want) > 0 {
			n := subtle.XORBytes(rest, want, poisonBits)
			rest, want = rest[n:], want[n:]
		}
	}
}

// wrong counts the elements of a core's dst that differ from the reference.
func (s Spec) wrong(c *core) (count int64) {
	rest := c.dst
	for want := range c.want {
		wrong, _ := calls.Wrong(s.Element.Type, rest[:len(want)], want)
		count, rest = count+int64(wrong), rest[len(want):]
	}
	return count
}
