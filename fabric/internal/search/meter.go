package search

import (
	"context"
	"math/rand/v2"
)

// meter counts steps, each a few nanoseconds of work, and watches the context.
type meter struct {
	ctx      context.Context
	steps    int64
	nextPoll int64
	err      error
	random   *rand.PCG
}

func (m *meter) spend(steps int) { m.steps += int64(steps) }

// after returns the deadline that lies so many steps ahead.
func (m *meter) after(steps int64) int64 { return m.steps + steps }

// past reports whether a deadline has come. Once the context has ended, all have.
func (m *meter) past(deadline int64) bool {
	if m.steps >= m.nextPoll {
		m.nextPoll = m.steps + 1<<16
		m.err = m.ctx.Err()
	}
	return m.steps >= deadline || m.err != nil
}

// pick returns a number below n, the same on every platform.
func (m *meter) pick(n int) int { return int(m.random.Uint64() >> 32 * uint64(n) >> 32) }

func (m *meter) shuffle(items []int) {
	for i := len(items) - 1; i > 0; i-- {
		j := m.pick(i + 1)
		items[i], items[j] = items[j], items[i]
	}
}

// marks is a set of small numbers that empties in constant time.
type marks struct {
	stamps []uint64
	now    uint64
}

func newMarks(n int) marks { return marks{make([]uint64, n), 1} }

func (m *marks) reset() { m.now++ }

func (m *marks) has(i int) bool { return m.stamps[i] == m.now }

// add reports whether i is new.
func (m *marks) add(i int) bool {
	fresh := !m.has(i)
	m.stamps[i] = m.now
	return fresh
}
