package fault

import (
	"context"
	"errors"
	"slices"
	"time"

	"github.com/weftfabric/weft/internal/plan"
	"github.com/weftfabric/weft/internal/wait"
)

const (
	// answerWithin is how long a rank may take to say whom it waits for, before it counts as frozen.
	answerWithin = 500 * time.Millisecond

	// LongWait is how long a wait lasts before its Overseer hears of it, since telling allocates.
	LongWait = 25 * time.Millisecond

	// Linger is how long a wait that has ended by timeout or context still counts. Ranks with the same deadline
	// give up one after another, and the later must not blame the earlier for being in no call.
	// It ends sooner if the rank is seen to have moved on.
	Linger = time.Second
)

// Lingers reports whether a wait that has ended with err is one of those.
func Lingers(err error) bool {
	f, ok := err.(*Fault) //nolint:errorlint // a wrapped one may be about another group's ranks
	return ok && (f.Cause == CauseTimeout || f.Cause == CauseContext)
}

// Inquiry is how a rank that gives up a wait finds out who is at fault.
type Inquiry struct {
	Rank      int
	World     []int // the world's rank of each of the group's
	WorldSize int

	// Failed returns the group's failure, if it has one by now.
	Failed func() error
	// Waits says whom a rank waits for, all in the world's numbers: in this group if it waits there, and otherwise
	// in any relative. It is asked again until that is the whole answer, which a frozen rank never gives.
	Waits func(rank int) (awaited []int, whole bool)
	// Idle says how long ago a rank of the world last moved data in a collective of this group, as far as is known yet.
	Idle func(rank int) time.Duration
	// Quiet has timed the wait.
	Quiet *wait.Stopwatch
}

// Stalled returns err if it is this rank's own timeout or context in a wait for some ranks, and otherwise nil.
func Stalled(err error) *Fault {
	if f, _ := err.(*Fault); f != nil && Lingers(f) && !f.Relayed && len(f.Ranks) > 0 { //nolint:errorlint // as in Lingers
		return f
	}
	return nil
}

// Blame replaces the ranks that a [Stalled] error awaited with those that hold them up. Other errors pass through.
// It is nil for a timeout if any of those ranks has made progress meanwhile. The wait then goes on, with Quiet set back.
func (q *Inquiry) Blame(err error) error {
	own := Stalled(err)
	if own == nil {
		return err
	}
	self := q.World[q.Rank]
	waits := map[int][]int{self: Renumbered(own.Ranks, q.World)}
	var clock wait.Stopwatch
	for pending := waits[self]; ; {
		if failure := q.Failed(); failure != nil {
			return own.after(failure)
		}
		pending = q.ask(pending, waits)
		for rank := range waits {
			if own.Cause == CauseTimeout && rank != self && q.Quiet.SetBack(q.Idle(rank), own.After) {
				return nil
			}
		}
		waited := clock.Look(answerWithin)
		if len(pending) == 0 || waited >= answerWithin {
			break
		}
		time.Sleep(waited/8 + 100*time.Microsecond)
	}
	f := *own
	f.Ranks, f.Circle = culprits(self, waits)
	if inGroup := RanksIn(q.World, f.Ranks); slices.Contains(inGroup, plan.NoRank) {
		f.World = q.WorldSize
	} else {
		f.Ranks = inGroup
	}
	return &f
}

// ask adds the answers of some ranks, and of all that they lead to. It returns those that have yet to answer in full.
func (q *Inquiry) ask(ranks []int, waits map[int][]int) (pending []int) {
	for queue := slices.Clone(ranks); len(queue) > 0; queue = queue[1:] {
		rank := queue[0]
		if rank == q.World[q.Rank] {
			continue
		}
		awaited, whole := q.Waits(rank)
		if !whole {
			pending = append(pending, rank)
		}
		waits[rank] = slices.DeleteFunc(slices.Clone(awaited), func(r int) bool { return r == rank || uint(r) >= uint(q.WorldSize) })
		for _, next := range waits[rank] {
			if _, met := waits[next]; !met {
				waits[next], queue = nil, append(queue, next)
			}
		}
	}
	return pending
}

// after returns the error of a rank that has stalled in a group that has meanwhile failed.
// Its waits have broken up, so whoever failed first knows best.
func (f *Fault) after(failure error) error {
	first, ok := errors.AsType[*Fault](failure)
	if f.Cause == CauseTimeout || !ok {
		return failure
	}
	g := *f
	if len(first.Ranks) > 0 {
		g.Ranks, g.Unlisted, g.World, g.Circle, g.Outer = first.Ranks, first.Unlisted, first.World, first.Circle, first.Outer
	} else if first.gaveUp() {
		g.Ranks, g.Outer = []int{first.Reporter}, first.Outer
	}
	return &g
}

// culprits returns the ranks that the waits from one lead to and that wait for nobody.
// If there are none it returns a circle, from its lowest rank, each waiting for the next.
func culprits(from int, waits map[int][]int) (ranks []int, circle bool) {
	met := map[int]bool{from: true}
	for queue := []int{from}; len(queue) > 0; queue = queue[1:] {
		if len(waits[queue[0]]) == 0 {
			ranks = append(ranks, queue[0])
		}
		for _, next := range waits[queue[0]] {
			if !met[next] {
				met[next], queue = true, append(queue, next)
			}
		}
	}
	if len(ranks) > 0 {
		slices.Sort(ranks)
		return ranks, false
	}
	for ; met[from]; from = slices.Min(waits[from]) {
		met[from], ranks = false, append(ranks, from)
	}
	ranks = ranks[slices.Index(ranks, from):]
	lowest := slices.Index(ranks, slices.Min(ranks))
	return slices.Concat(ranks[lowest:], ranks[:lowest]), len(ranks) > 1
}

// Renumbered returns outer[r] for each rank r, or NoRank if there is no such rank.
func Renumbered(ranks, outer []int) []int {
	renumbered := make([]int, len(ranks))
	for i, rank := range ranks {
		renumbered[i] = plan.NoRank
		if uint(rank) < uint(len(outer)) {
			renumbered[i] = outer[rank]
		}
	}
	return renumbered
}

// RanksIn is the inverse of Renumbered.
func RanksIn(outer, ranks []int) []int {
	inner := make([]int, len(ranks))
	for i, rank := range ranks {
		inner[i] = slices.Index(outer, rank)
	}
	return inner
}

func expired(err error) bool { return errors.Is(err, context.DeadlineExceeded) }
