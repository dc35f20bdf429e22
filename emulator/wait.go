package emulator

import (
	"context"
	"slices"
	"time"

	"github.com/weftfabric/weft/internal/engine"
	"github.com/weftfabric/weft/internal/fault"
	"github.com/weftfabric/weft/internal/wait"
)

// Bind has the rank sleep without spinning or yielding, since cores far outnumber CPUs.
func (m *member) Bind(c *engine.Comm, _ engine.Transport) {
	m.comm = c
	m.graph = fault.Member{Rank: m.rank, World: m.world, WorldSize: len(m.cores), Waits: &m.core.waits, Link: m, Moved: &m.moved}
	c.SetMember(&m.graph)
	m.waiter.Init(wait.Config{Comm: c, Member: &m.graph, Transport: m, Timeout: m.timeout})
}

// Stopped is [wait.Transport]'s. A call goes on if the ranks that have failed had done their part of it.
func (m *member) Stopped(ctx context.Context, on wait.Peers) error {
	if ctx.Err() == nil && m.firstBroken.Load() > m.collective && m.failure.Err() == nil {
		return nil
	}
	if on == nil {
		return m.stopped(ctx)
	}
	return m.failure.Stopped(ctx, m.firstFault, on.Late)
}

func (m *member) Sleep(ctx context.Context, _, most time.Duration) { m.alarm.Sleep(ctx, m.bell, most) }
func (m *member) Wake()                                            { m.bell.Ring() }

// interrupted says why a call that is moving data must end, or is nil.
func (m *member) interrupted(ctx context.Context) error { return m.Stopped(ctx, nil) }

// pause sleeps until something may have changed for a call that is moving data. All its ranks are inside it, so none is late.
func (m *member) pause(ctx context.Context) error { return m.waiter.Pause(ctx, nil) }

// Ask is [fault.Link]'s.
func (m *member) Ask(asked fault.Time) {
	for i := range m.cores {
		m.cores[i].waits.Ask(asked)
	}
}

// Answer is [fault.Link]'s.
func (m *member) Answer(asked fault.Time, core int) fault.Answer {
	rank := slices.Index(m.world, core)
	if rank < 0 {
		return m.cores[core].waits.Answer(asked, nil)
	}
	other := &m.members[rank]
	answer := other.core.waits.Answer(asked, &other.graph)
	answer.Idle = other.moved.Idle()
	if other.finished.Load() < m.finished.Load() { // it is still in the last collective, where any rank may hold it up
		answer.Idle = m.progress.Idle()
	}
	return answer
}
