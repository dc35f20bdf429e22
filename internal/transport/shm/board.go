package shm

import (
	"math/bits"
	"slices"
	"sync"
	"sync/atomic"

	"github.com/weftfabric/weft/internal/engine"
	"github.com/weftfabric/weft/internal/fault"
)

// status is the part of a member that says why its rank does not answer.
type status struct {
	faultLength uint64 // by the owner, before it sets header.failed or left
	fault       [fault.MaxBytes]byte

	inGroup report        // by the owner: its waits in this group
	inAny   report        // by the owner, in the world's first group: its waits in all groups
	running atomic.Uint64 // by the owner, in the world's first group: it has one more wait there, which is running
	asked   atomic.Int64  // by any rank, in the first member: when it last asked for those reports
	_       [80]byte
}

// report is a [fault.Report] in shared memory.
type report struct {
	state   atomic.Uint64 // twice Until, plus one if Running; it publishes the rest
	doubt   atomic.Uint32
	awaited [MaxGoroutines / 64]atomic.Uint64
}

func (r *report) store(from *fault.Report) {
	state := uint64(from.Until) << 1
	if state != 0 {
		var words [len(r.awaited)]uint64
		for _, rank := range from.Awaited {
			if uint(rank) < MaxGoroutines {
				words[rank/64] |= 1 << (rank % 64)
			}
		}
		for i, word := range words {
			r.awaited[i].Store(word)
		}
		r.doubt.Store(uint32(from.Doubt))
	}
	if from.Running {
		state++
	}
	r.state.Store(state)
}

func (r *report) load() fault.Report {
	state := r.state.Load()
	to := fault.Report{Running: state&1 != 0, Until: fault.Time(state >> 1)}
	to.Doubt = fault.Doubt(r.doubt.Load())
	for i := 0; i < len(r.awaited) && to.Until != 0; i++ {
		for word := r.awaited[i].Load(); word != 0; word &= word - 1 {
			to.Awaited = append(to.Awaited, 64*i+bits.TrailingZeros64(word))
		}
	}
	return to
}

// board is a group's [fault.Link] and [fault.Board]. Questions and reports go through the
// group's own block, and through that of the world's first group, which has every rank.
type board struct {
	*group
	member fault.Member
	first  *board // of the world's first group

	// These are used in the first group only.
	waits  fault.Waits
	mu     sync.Mutex // keeps it open while another group uses its block
	closed bool
}

func (b *board) init(g *group, parent engine.Transport) {
	b.group, b.first = g, b
	if p, ok := parent.(*endpoint); ok {
		b.first, p.board.member.Only = p.board.first, false
	}
	b.member = fault.Member{
		Rank: g.rank, World: g.worldRanks, WorldSize: b.first.size, Waits: &b.first.waits, Link: b, Moved: &g.me.moved,
		Board: b, Only: b.first == b,
	}
}

func (b *board) close() {
	b.mu.Lock()
	defer b.mu.Unlock()
	b.closed = true
}

// inFirst uses the world's first group, if this rank still has it open.
func (b *board) inFirst(use func(first *group)) {
	if b.first == b {
		use(b.group)
		return
	}
	b.first.mu.Lock()
	defer b.first.mu.Unlock()
	if !b.first.closed {
		use(b.first.group)
	}
}

func (b *board) Publish(inGroup, inAny fault.Report) {
	b.me.inGroup.store(&inGroup)
	b.inFirst(func(first *group) { first.me.inAny.store(&inAny) })
}

func (b *board) MarkRunning(running bool) {
	var state uint64
	if running {
		state = 1
	}
	engine.StoreRelease(&b.me.running, state)
}

// loadWithMark reads the mark first, since a wait is in the report before its mark is cleared.
func (s *status) loadWithMark(r *report) fault.Report {
	marked := fault.Report{Running: s.running.Load() != 0}
	sum := r.load()
	sum.Add(&marked)
	return sum
}

func (b *board) Ask(asked fault.Time) {
	ask := func(g *group) {
		latest := &g.members[0].asked // an older question must not hide a newer one
		for old := latest.Load(); old < int64(asked) && !latest.CompareAndSwap(old, int64(asked)); {
			old = latest.Load()
		}
		g.alert()
	}
	ask(b.group)
	b.inFirst(ask)
}

func (b *board) Asked() fault.Time {
	asked := b.members[0].asked.Load()
	b.inFirst(func(first *group) { asked = max(asked, first.members[0].asked.Load()) })
	return fault.Time(asked)
}

func (b *board) Answer(asked fault.Time, worldRank int) fault.Answer {
	var inGroup, inAny fault.Report
	idle := fault.Never
	if rank := slices.Index(b.worldRanks, worldRank); rank >= 0 {
		m := &b.members[rank]
		inGroup, idle = m.loadWithMark(&m.inGroup), m.moved.Idle()
	}
	b.inFirst(func(first *group) {
		m := &first.members[worldRank]
		inAny = m.loadWithMark(&m.inAny)
	})
	answer := fault.Resolve(asked, inGroup, inAny)
	answer.Idle = idle
	return answer
}
