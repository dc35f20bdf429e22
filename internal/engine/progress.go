package engine

import "github.com/weftfabric/weft/internal/fault"

// movesPerStamp spares most moves a look at the clock.
const movesPerStamp = 16

// progress is when the running call last set its [fault.Stamp].
type progress struct {
	moves  int    // since then
	waited uint64 // the meter's, by then
}

// SetMember gives the Comm its place in the wait-for graph. A transport does so in Bind.
func (c *Comm) SetMember(m *fault.Member) { c.member = m }

// PartOf says that the Comm's calls are steps of a larger Comm's, in which its ranks have these numbers.
// Its waits, progress and failures then count as that one's.
func (c *Comm) PartOf(outer *Comm, ranks []int) {
	c.outer, c.member.Outer, c.member.InOuter = outer, outer.member, ranks
	c.CountWaitsIn(outer)
}

// Moved is for a transport whose running call has moved a chunk of data, or finished a step.
func (c *Comm) Moved() {
	p, waited := &c.progress, c.meter.waited.Load()
	p.moves++
	if p.moves < movesPerStamp && waited == p.waited {
		return
	}
	p.moves, p.waited = 0, waited
	c.ShowProgress()
}

// ShowProgress sets the rank's Stamp if the running call is a collective. Any goroutine that works on the call may use it.
func (c *Comm) ShowProgress() {
	if c.outer != nil {
		c.outer.ShowProgress()
	} else if !c.running.Exchange() {
		c.member.Moved.Set()
	}
}
