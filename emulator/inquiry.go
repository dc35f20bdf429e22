package emulator

import (
	"math"
	"slices"
	"time"

	"github.com/weftfabric/weft/internal/engine"
	"github.com/weftfabric/weft/internal/fault"
	"github.com/weftfabric/weft/internal/wait"
)

// No core is ever frozen, and a wait is in its group's intents, so a rank that gives up needs to ask nobody.

func (m *member) Bind(c *engine.Comm, _ engine.Transport) {
	m.comm = c
	c.ShowProgressIn(&m.moved)
	m.core.mu.Lock()
	defer m.core.mu.Unlock()
	m.core.members = append(slices.DeleteFunc(m.core.members, (*member).retired), m)
}

// retire follows the member's last wait, which ended with a cause or well.
func (m *member) retire(cause error) {
	until := sinceStart()
	if fault.Lingers(cause) {
		until += fault.Linger
	}
	m.countsUntil.CompareAndSwap(math.MaxInt64, int64(until))
}

// retired reports whether that wait no longer counts, because it is long past or the core has moved on.
func (m *member) retired() bool {
	until := m.countsUntil.Load()
	return until <= int64(sinceStart()) || until-int64(fault.Linger) < m.core.lastCall.Load()
}

// inquiry takes the locks of groups one at a time, so the caller holds none.
func (m *member) inquiry(quiet *wait.Stopwatch) *fault.Inquiry {
	return &fault.Inquiry{
		Rank: m.rank, World: m.world, WorldSize: len(m.cores), Failed: m.failed, Idle: m.idle, Quiet: quiet,
		Waits: func(rank int) ([]int, bool) { return m.cores[rank].awaited(m.group), true },
	}
}

// idle is [fault.Inquiry.Idle]. A core that is still in the last collective may be held up by any other in it.
func (m *member) idle(core int) time.Duration {
	rank := slices.Index(m.world, core)
	if rank < 0 {
		return wait.Never
	}
	other := &m.members[rank]
	if other.finished.Load() < m.finished.Load() {
		return m.progress.Idle()
	}
	return other.moved.Idle()
}

// awaited returns the cores that this one waits for in a group, or else in any.
func (c *core) awaited(in *group) (anywhere []int) {
	c.mu.Lock()
	members := slices.Clone(c.members)
	c.mu.Unlock()
	for _, m := range slices.DeleteFunc(members, (*member).retired) {
		m.mu.Lock()
		late := fault.Renumbered(m.late(), m.world)
		m.mu.Unlock()
		if m.group == in && len(late) > 0 {
			return late
		}
		anywhere = append(anywhere, late...)
	}
	return anywhere
}
