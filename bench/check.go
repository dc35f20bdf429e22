package bench

import (
	"context"
	"slices"

	"github.com/weftfabric/weft"
	"github.com/weftfabric/weft/internal/calls"
)

// Every block of input repeats with a short period, and the local pass keeps it so. The reference then has
// only one period to compute, and every element of a result can be checked in the time of a copy.

// period is in bytes: a prime number of words, so that no chunk or cache line is a multiple of it.
// Each rank holds one for every rank, so it shrinks as they grow.
func period(ranks int) int {
	switch {
	case ranks <= 16:
		return 8 * 509
	case ranks <= 128:
		return 8 * 61
	}
	return 8 * 7
}

func (m *measurement) period() int { return min(m.block, period(m.Ranks)) }

// repeat fills b with copies of its first n bytes.
func repeat(b []byte, n int) {
	for ; n < len(b); n *= 2 {
		copy(b[n:], b[:n])
	}
}

// checkFresh makes one call on inputs that every rank can compute, so that the check relies on no other call.
func (m *measurement) checkFresh(round int) error {
	if m.block == 0 {
		return m.invoke()
	}
	seeded := func(rank, block int) []byte {
		data := calls.Buffer(m.period())
		m.mask.Fill(data, uint64(round), uint64(rank)<<32|uint64(block))
		if m.call.Reduces {
			calls.Thin(data, m.typ.Size(), m.op, rank, m.Ranks)
		}
		return data
	}
	for i := range len(m.src) / m.block {
		block := m.src[i*m.block:][:m.block]
		repeat(block, copy(block, seeded(m.Rank, i)))
	}
	m.poison()
	if err := m.invoke(); err != nil {
		return err
	}
	m.check(seeded)
	return nil
}

// checkLast checks the call that was timed last, given the inputs that the ranks say they gave it.
func (m *measurement) checkLast(ctx context.Context) (err error) {
	if m.block == 0 {
		return nil
	}
	n := m.period()
	if m.call.Local() {
		m.check(func(_, block int) []byte { return m.src[block*m.block:][:n] })
		return nil
	}
	var own []byte
	for block := range slices.Chunk(m.src, m.block) {
		own = append(own, block[:n]...)
	}
	received := calls.Buffer(n * m.Ranks)
	if m.call.Scatters {
		err = weft.AllToAll(ctx, m.comm, own, received)
	} else {
		err = weft.AllGather(ctx, m.comm, own, received)
	}
	if err == nil {
		m.check(func(rank, _ int) []byte { return received[rank*n:][:n] })
	}
	return err
}

// poison overwrites the result with NaNs, or integers of all ones.
func (m *measurement) poison() {
	if len(m.dst) > 0 {
		m.dst[0] = 0xFF
		repeat(m.dst, 1)
	}
}

// check counts the wrong elements of the result, given one period of each block of input.
func (m *measurement) check(periods calls.Source) {
	if len(m.dst) == 0 {
		return
	}
	rest := m.dst
	for want := range m.call.Expected(m.element, m.op, m.Position, periods) {
		for got := range slices.Chunk(rest[:m.block], len(want)) {
			wrong, _ := calls.Wrong(m.typ, got, want[:len(got)])
			m.result.Wrong += int64(wrong)
		}
		rest = rest[m.block:]
	}
}
