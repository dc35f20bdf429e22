package search

import (
	"context"
	"math/rand/v2"
)

// budget counts steps, each a few nanoseconds of work, and watches the context.
type budget struct {
	ctx      context.Context
	steps    int64
	nextPoll int64
	err      error
	random   *rand.PCG
}

func (b *budget) spend(steps int) { b.steps += int64(steps) }

// after returns the deadline that lies so many steps ahead.
func (b *budget) after(steps int64) int64 { return b.steps + steps }

// past reports whether a deadline has come. Once the context has ended, all have.
func (b *budget) past(deadline int64) bool {
	if b.steps >= b.nextPoll {
		b.nextPoll = b.steps + 1<<16
		b.err = b.ctx.Err()
	}
	return b.steps >= deadline || b.err != nil
}

// pick returns a number below n, the same on every platform.
func (b *budget) pick(n int) int { return int(b.random.Uint64() >> 32 * uint64(n) >> 32) }

func (b *budget) shuffle(items []int) {
	for i := len(items) - 1; i > 0; i-- {
		j := b.pick(i + 1)
		items[i], items[j] = items[j], items[i]
	}
}

// marks is a set of small numbers that empties in constant time.
type marks struct {
	addedIn []uint64
	now     uint64
}

func newMarks(n int) marks { return marks{make([]uint64, n), 1} }

func (m *marks) reset() { m.now++ }

func (m *marks) has(i int) bool { return m.addedIn[i] == m.now }

// add reports whether i is new.
func (m *marks) add(i int) bool {
	fresh := !m.has(i)
	m.addedIn[i] = m.now
	return fresh
}
