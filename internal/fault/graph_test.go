package fault

import (
	"slices"
	"testing"
	"testing/synctest"
	"time"
)

// testWorld is a Link that reads the ranks' records directly. Every rank has a Member in each of two groups.
type testWorld struct {
	waits  []Waits
	groups [2][]Member
}

type testLink struct {
	*testWorld
	group int
}

func newTestWorld(size int) *testWorld {
	w, everyone := &testWorld{waits: make([]Waits, size)}, make([]int, size)
	for rank := range size {
		everyone[rank] = rank
		for group := range w.groups {
			w.groups[group] = append(w.groups[group], Member{Rank: rank, World: everyone, WorldSize: size, Waits: &w.waits[rank], Link: testLink{w, group}})
		}
	}
	return w
}

func (testLink) Failed() error { return nil }
func (testLink) Abort(error)   {}

func (l testLink) Ask(asked Time) {
	for i := range l.waits {
		l.waits[i].Ask(asked)
	}
}

func (l testLink) Answer(asked Time, rank int) Answer {
	return l.waits[rank].Answer(asked, &l.groups[l.group][rank])
}

// testWait answers as soon as it is woken, unless it is frozen.
type testWait struct {
	Wait
	edges Edges
}

func (w *testWait) Wake() {
	if w.edges.Awaited != nil {
		go w.Answer(w.edges)
	}
}

// begin starts a wait for some ranks, or with none a frozen one.
func begin(m *Member, awaited ...int) *testWait { return beginWith(m, Edges{Awaited: awaited}) }
func aside(m *Member, awaited ...int)           { beginWith(m, Edges{awaited, Aside}) }
func standing(m *Member, awaited ...int)        { beginWith(m, Edges{awaited, Standing}) }

func beginWith(m *Member, edges Edges) *testWait {
	w := &testWait{Wait{Member: m}, edges}
	w.Waker = w
	w.Begin()
	return w
}

func giveUp(m *Member, awaited ...int) {
	begin(m).Stall(Edges{Awaited: awaited})
	m.GiveUp()
}

// In each case rank 0 has stalled in the first group, waiting for rank 1.
func TestAnInquiryFindsTheRanksAtFault(t *testing.T) {
	for _, test := range []struct {
		name   string
		setUp  func(here, other []Member)
		want   []int
		circle bool
	}{
		{"in no call", func(_, _ []Member) {}, []int{1}, false},
		{"a chain", func(here, _ []Member) { begin(&here[1], 2); begin(&here[2], 3, 4) }, []int{3, 4}, false},
		{"a circle", func(here, _ []Member) { begin(&here[1], 3); begin(&here[3], 2); begin(&here[2], 1) }, []int{1, 3, 2}, true},
		{"frozen", func(here, _ []Member) { begin(&here[1], 2); begin(&here[2]) }, []int{2}, false},
		{"a wait that has ended", func(here, _ []Member) { begin(&here[1], 2).End() }, []int{1}, false},
		{"in another group", func(_, other []Member) { begin(&other[1], 3) }, []int{3}, false},
		{"this group first", func(here, other []Member) { begin(&other[1], 3); begin(&here[1], 2) }, []int{2}, false},
		{"in a part of this group", func(here, other []Member) {
			begin(&other[1], 3)
			begin(&Member{Outer: &here[1], InOuter: []int{1, 4}}, 1)
		}, []int{4}, false},
		{"a failed wait", func(_, other []Member) { begin(&other[1], 3); other[1].GiveUp() }, []int{1}, false},
		{"a stall lingers", func(_, other []Member) { giveUp(&other[1], 3) }, []int{3}, false},
		{"but not for long", func(_, other []Member) { giveUp(&other[1], 3); time.Sleep(Linger) }, []int{1}, false},
		{"nor after moving on", func(here, other []Member) { giveUp(&other[1], 3); here[1].MoveOn() }, []int{1}, false},
		{"nor after another wait", func(here, other []Member) { giveUp(&other[1], 3); begin(&here[1], 2).End() }, []int{1}, false},
		{"a chain aside", func(here, _ []Member) { aside(&here[1], 2); aside(&here[2], 3) }, []int{3}, false},
		{"aside in another group", func(_, other []Member) { aside(&other[1], 2) }, []int{2}, false},
		{"aside before another wait", func(here, _ []Member) { aside(&here[1], 2); begin(&here[1], 3) }, []int{3}, false},
		{"aside after another wait", func(here, _ []Member) { begin(&here[1], 3); aside(&here[1], 2) }, []int{3}, false},
		{"a circle partly aside", func(here, _ []Member) { aside(&here[1], 2); aside(&here[2], 0) }, []int{1, 2}, false},
		{"two such circles", func(here, _ []Member) { begin(&here[1], 3, 2); aside(&here[2], 0); aside(&here[3], 1) }, []int{2, 3}, false},
		{"a circle all aside", func(here, _ []Member) { aside(&here[1], 2); aside(&here[2], 1) }, []int{1, 2}, true},
		{"aside to a circle", func(here, _ []Member) { aside(&here[1], 2); begin(&here[2], 3); begin(&here[3], 2) }, []int{2, 3}, true},
		{"aside here and sure elsewhere", func(here, other []Member) { aside(&here[1], 0); begin(&other[1], 2) }, []int{2}, false},
		{"aside here and elsewhere", func(here, other []Member) { aside(&here[1], 3); aside(&other[1], 2) }, []int{3}, false},
		{"standing", func(here, _ []Member) { standing(&here[1], 2); standing(&here[2], 3) }, []int{1, 3}, false},
		{"standing in a circle", func(here, _ []Member) { standing(&here[1], 2); standing(&here[2], 1) }, []int{1}, false},
		{"standing for a rank that is late anyway", func(here, _ []Member) { begin(&here[1], 2, 3); standing(&here[2], 3) }, []int{3}, false},
		{"standing and aside", func(here, _ []Member) { standing(&here[1], 2); aside(&here[1], 3) }, []int{3}, false},
		{"a rank outside the world", func(here, _ []Member) { begin(&here[1], 99) }, []int{1}, false},
	} {
		t.Run(test.name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				w := newTestWorld(5)
				test.setUp(w.groups[0], w.groups[1])
				time.Sleep(time.Millisecond)
				inquiry := w.groups[0][0].Inquire(Stalled(TimedOut(time.Second, []int{1})), Sure)
				inquiry.Follow()
				synctest.Wait()
				if _, complete := inquiry.Follow(); complete == (test.name == "frozen") {
					t.Errorf("complete: %t", complete)
				}
				if got := inquiry.Verdict(); !slices.Equal(got.Ranks, test.want) || got.Circle != test.circle {
					t.Errorf("got ranks %v (circle: %t), want %v (%t)", got.Ranks, got.Circle, test.want, test.circle)
				}
			})
		})
	}
}

// The rank that has stalled is not taken to be stuck, and its wait is followed whatever its doubt.
func TestTheDoubtOfTheStalledWait(t *testing.T) {
	for _, doubts := range [][2]Doubt{{Aside, Aside}, {Aside, Sure}, {Standing, Sure}} {
		g := graph{0, map[int]Edges{0: {[]int{1}, doubts[0]}, 1: {[]int{0}, doubts[1]}}}
		if ranks, circle := g.culprits(); !slices.Equal(ranks, []int{0, 1}) || !circle {
			t.Errorf("with doubts %v, got ranks %v (circle: %t)", doubts, ranks, circle)
		}
	}
}
