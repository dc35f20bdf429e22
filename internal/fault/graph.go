package fault

import (
	"context"
	"errors"
	"slices"
	"time"

	"github.com/weftfabric/weft/internal/plan"
)

// A rank that is about to give up a wait follows the wait-for graph to the ranks at fault: those that wait for nobody
// or do not answer. Each rank keeps its own edges, in [Waits]. A transport only carries the questions and answers.

// Member is a rank of one group, as the wait-for graph sees it.
type Member struct {
	Rank      int
	World     []int // the world's rank of each of the group's
	WorldSize int

	Waits *Waits // shared by all of the rank's related groups
	Link  Link
	Board Board  // nil unless peers read the rank's reports from there
	Only  bool   // it has a Board, and the rank has never had another group
	Moved *Stamp // where the rank shows its progress in this group

	// Outer is set if this group is a part of a larger one, such as one host of many. Its waits then count as that one's.
	Outer   *Member
	InOuter []int // the larger group's rank of each of this group's
}

func (m *Member) outermost() *Member {
	if m.Outer != nil {
		return m.Outer
	}
	return m
}

// Link is how a member reaches the other ranks of its world.
type Link interface {
	// Failed returns this rank's failure, or else the group's, or nil.
	Failed() error
	// Abort breaks the group.
	Abort(cause error)
	// Ask asks every rank whom it waits for. It does not wait.
	Ask(asked Time)
	// Answer returns a world rank's answer so far. It may be complete before Ask.
	Answer(asked Time, rank int) Answer
}

// Board is memory in which a rank's peers read its reports and leave their questions.
type Board interface {
	// Publish follows every change to the rank's waits in this group.
	Publish(inGroup, inAny Report)
	// MarkRunning adds a running wait to both reports, or takes it out again. Only one goroutine at a time sets the mark.
	MarkRunning(running bool)
	// Asked returns the time of the last question.
	Asked() Time
}

// Answer is what is known of one rank in an inquiry.
type Answer struct {
	Complete bool          // a frozen rank's never is
	Edges                  // to ranks of the world
	Idle     time.Duration // since it last moved data in a collective of the asker's group, or Never
}

// Lingers reports whether err is a timeout or an ended context, of this rank or another.
func Lingers(err error) bool {
	f, ok := err.(*Fault) //nolint:errorlint // a wrapped one may be about another group's ranks
	return ok && (f.Cause == CauseTimeout || f.Cause == CauseContext)
}

// Stalled returns err if it is this rank's own timeout or context in a wait for some ranks, and otherwise nil.
func Stalled(err error) *Fault {
	if f, _ := err.(*Fault); f != nil && Lingers(f) && !f.Relayed && len(f.Ranks) > 0 { //nolint:errorlint // as in Lingers
		return f
	}
	return nil
}

// Inquiry is a search of the wait-for graph from a rank whose wait has stalled.
type Inquiry struct {
	member  *Member
	stall   *Fault
	at      Time
	asked   bool
	edges   map[int]Edges // whom each rank found so far waits for, in the world's numbers
	pending []int         // the ranks whose answers are incomplete
}

// Inquire begins an inquiry into a [Stalled] error.
func (m *Member) Inquire(stall *Fault, doubt Doubt) *Inquiry {
	awaited := Renumbered(stall.Ranks, m.World)
	return &Inquiry{member: m, stall: stall, at: Now(), edges: map[int]Edges{m.World[m.Rank]: {awaited, doubt}}, pending: awaited}
}

// Follow takes in the answers that have come, and those of the ranks that they lead to.
// It returns the least idle time among them, and whether all are complete.
func (q *Inquiry) Follow() (idle time.Duration, complete bool) {
	m, queue := q.member, slices.Clone(q.pending)
	for idle, q.pending = Never, nil; len(queue) > 0; queue = queue[1:] {
		rank := queue[0]
		if rank == m.World[m.Rank] {
			continue
		}
		answer := m.Link.Answer(q.at, rank)
		if !answer.Complete {
			q.pending = append(q.pending, rank)
		}
		idle = min(idle, answer.Idle)
		awaited := slices.DeleteFunc(slices.Clone(answer.Awaited), func(r int) bool { return r == rank || uint(r) >= uint(m.WorldSize) })
		q.edges[rank] = Edges{awaited, min(answer.Doubt, Standing)}
		for _, next := range awaited {
			if _, found := q.edges[next]; !found {
				q.edges[next], queue = Edges{}, append(queue, next)
			}
		}
	}
	// Everybody is asked at once, so that a long chain of waits takes no longer than a short one.
	if len(q.pending) > 0 && !q.asked {
		q.asked = true
		m.Link.Ask(q.at)
	}
	return idle, len(q.pending) == 0
}

// Verdict returns the stall with the ranks at fault in place of those that it awaited.
func (q *Inquiry) Verdict() *Fault {
	m, f := q.member, *q.stall
	f.Ranks, f.Circle = graph{m.World[m.Rank], q.edges}.culprits()
	if inGroup := RanksIn(m.World, f.Ranks); slices.Contains(inGroup, plan.NoRank) {
		f.World = m.WorldSize
	} else {
		f.Ranks = inGroup
	}
	return &f
}

// Overtaken takes the place of Verdict if the group has meanwhile failed. Its waits have broken up, so the first failure knows best.
func (q *Inquiry) Overtaken(failure error) error {
	first, ok := errors.AsType[*Fault](failure)
	if q.stall.Cause == CauseTimeout || !ok {
		return failure
	}
	f := *q.stall
	if len(first.Ranks) > 0 {
		f.Ranks, f.Unlisted, f.World, f.Circle, f.Outer = first.Ranks, first.Unlisted, first.World, first.Circle, first.Outer
	} else if first.gaveUp() {
		f.Ranks, f.Outer = []int{first.Reporter}, first.Outer
	}
	return &f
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
