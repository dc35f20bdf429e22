package shm

import (
	"math/bits"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/weftfabric/weft/internal/fault"
	"github.com/weftfabric/weft/internal/wait"
)

// A rank in a slow wait says only that it is waiting. Whom for, which may take a look at every rank, it says when
// a rank that is about to give up asks. One that does not answer is frozen. Processes share no clock but the wall's.

// testimony is what a rank says of a wait.
type testimony struct {
	// at is when it answered, notWaiting or notAnswered. If the rank has given up, it is minus the time until which the answer holds.
	at      int64
	awaited []int // ranks of the world
}

const notWaiting, notAnswered = 0, 1

func wallClock() int64 { return time.Now().UnixNano() }

// report is a testimony in shared memory.
type report struct {
	at      atomic.Int64
	awaited [MaxGoroutines / 64]atomic.Uint64
}

func (r *report) write(t testimony) {
	if t.at != notWaiting && t.at != notAnswered {
		var words [len(r.awaited)]uint64
		for _, rank := range t.awaited {
			if uint(rank) < MaxGoroutines {
				words[rank/64] |= 1 << (rank % 64)
			}
		}
		for i, word := range words {
			r.awaited[i].Store(word)
		}
	}
	r.at.Store(t.at)
}

// read returns the answer to a question put at some time, unless that is still to come.
func (r *report) read(asked int64) (awaited []int, answered bool) {
	if at := r.at.Load(); max(at, -at) < asked {
		return nil, at <= notWaiting
	}
	for i := range r.awaited {
		for word := r.awaited[i].Load(); word != 0; word &= word - 1 {
			awaited = append(awaited, 64*i+bits.TrailingZeros64(word))
		}
	}
	return awaited, true
}

// kin is one rank's groups from Split. Their waits are also reported in the world's first group, where every rank can see them.
type kin struct {
	mu    sync.Mutex
	root  *group // nil once it has closed
	waits map[*waiter]testimony
}

func (k *kin) record(w *waiter, t testimony, movedOn bool) {
	k.mu.Lock()
	defer k.mu.Unlock()
	k.waits[w] = t
	var all testimony
	for w, t := range k.waits {
		// A mismatch ends a wait without a word.
		if t.at > notWaiting && w.failure.Err() != nil || t.at <= notWaiting && (movedOn || -t.at < wallClock()) {
			delete(k.waits, w)
			continue
		}
		// The oldest answer counts, and a running wait before one that was given up.
		if all.at <= notWaiting || t.at > notWaiting && t.at < all.at {
			all.at = t.at
		}
		all.awaited = append(all.awaited, t.awaited...)
	}
	if k.root != nil {
		k.root.me.elsewhere.write(all)
	}
}

// moveOn forgets the waits that the rank has given up.
func (k *kin) moveOn() { k.record(nil, testimony{}, true) }

// inRoot uses the world's first group, if this rank still has it open.
func (w *waiter) inRoot(use func(root *group)) {
	if !w.descends {
		use(w.group)
		return
	}
	w.kin.mu.Lock()
	defer w.kin.mu.Unlock()
	if w.kin.root != nil {
		use(w.kin.root)
	}
}

func (w *waiter) testify(t testimony) {
	w.me.here.write(t)
	if w.descends {
		w.kin.record(w, t, t.at == notAnswered)
	} else if w.kin != nil && t.at == notAnswered {
		w.kin.moveOn()
	}
}

// answer says whom the wait is for, if a rank has asked.
func (w *waiter) answer(on awaited) {
	asked := w.members[0].asked.Load()
	w.inRoot(func(root *group) { asked = max(asked, root.members[0].asked.Load()) })
	if asked == w.answered {
		return
	}
	w.answered = asked
	if at := wallClock(); at-asked < int64(fault.Linger) {
		w.testify(testimony{at, fault.Renumbered(on.late(), w.worldRanks)})
	}
}

// inquiry asks nobody until it meets a rank that is waiting, and then everybody at once.
func (w *waiter) inquiry() *fault.Inquiry {
	start := wallClock()
	ask := sync.OnceFunc(func() {
		put := func(g *group) {
			g.members[0].asked.Store(start)
			g.wakeAll()
		}
		put(w.group)
		w.inRoot(put)
	})
	return &fault.Inquiry{
		Rank: w.rank, World: w.worldRanks, WorldSize: w.worldSize,
		Failed: w.failed, Quiet: &w.quiet,
		Idle: func(worldRank int) time.Duration {
			if rank := slices.Index(w.worldRanks, worldRank); rank >= 0 {
				return w.members[rank].moved.Idle()
			}
			return wait.Never
		},
		Waits: func(rank int) ([]int, bool) {
			awaited, whole := w.waitsOf(rank, start)
			if !whole {
				ask()
			}
			return awaited, whole
		},
	}
}

func (w *waiter) waitsOf(worldRank int, asked int64) (awaited []int, whole bool) {
	if rank := slices.Index(w.worldRanks, worldRank); rank >= 0 {
		if awaited, whole = w.members[rank].here.read(asked); awaited != nil || !whole {
			return awaited, whole
		}
	}
	whole = true
	w.inRoot(func(root *group) {
		m := &root.members[worldRank]
		for _, r := range [...]*report{&m.here, &m.elsewhere} {
			more, answered := r.read(asked)
			awaited, whole = append(awaited, more...), whole && answered
		}
	})
	return awaited, whole
}
