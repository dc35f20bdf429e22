package bench

import (
	"math/bits"

	"github.com/weftfabric/weft/bench/internal/pass"
	"github.com/weftfabric/weft/internal/calls"
	"github.com/weftfabric/weft/internal/kernel"
)

// scaleFor returns the factor that keeps float32 sums from growing: 1/4 for two ranks.
func scaleFor(ranks int) float32 { return 0.5 / float32(int(1)<<bits.Len(uint(ranks-1))) }

// pass reads the whole result and writes the whole next input. A rank that gets no result reworks its input.
func (m *measurement) pass() {
	m.steps++
	salt, from := m.steps+3*m.Rank, m.dst
	if len(from) == 0 {
		from = m.src
	}
	switch {
	case len(from) == len(m.src) && !m.call.Blockwise():
		m.passBlock(m.src, from, salt)
	case len(m.src) == m.block:
		for at := 0; at < len(from); at += m.block {
			m.passBlock(m.src, from[at:at+m.block], salt)
		}
	default:
		for at, in := 0, 0; at < len(m.src); at, salt = at+m.block, salt+1 {
			m.passBlock(m.src[at:at+m.block], from[in:in+m.block], salt)
			if len(from) > m.block {
				in += m.block
			}
		}
	}
}

// passBlock is the pass over one block. The salt changes with rank and step, so that a stale or skipped exchange shows.
func (m *measurement) passBlock(input, result []byte, salt int) {
	if m.typ == kernel.Float32 && m.op != kernel.Prod { // no scale keeps a product finite
		pass.Scale(calls.As[float32](input), calls.As[float32](result), m.scale, float32(salt&1023+1))
		return
	}
	// The same traffic as float32's, without the conversions that narrow floats would spend most of the step on.
	pass.Scramble(input, result, uint64(salt)*0x9E3779B97F4A7C15, m.mask.Keep, m.mask.Set)
}
