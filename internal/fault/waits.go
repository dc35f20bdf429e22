package fault

import (
	"slices"
	"sync"
	"sync/atomic"
	"time"
)

// Linger is how long a wait that has ended by timeout or context still counts, unless its rank moves on. Ranks with
// the same deadline give up one after another, and the later must not blame the earlier for being in no call.
const Linger = time.Second

// Time is the wall clock in nanoseconds. Processes have no other clock in common.
type Time int64

// Now returns the current Time.
func Now() Time { return Time(time.Now().UnixNano()) }

// Report is what a rank says about some of its waits. The zero value says that it has none.
//
// Listing the awaited ranks may take a look at every rank. So a wait is first reported only as running,
// and lists them when a rank that is about to give up asks. A running wait that does not answer is frozen.
type Report struct {
	Running bool
	Until   Time // the edges answer the questions asked up to this time
	Edges        // to ranks of the world
}

// Resolve answers a question from a rank's reports on its waits in the asker's group and in all groups.
// The waits in the asker's group count, if there are any. So do the others, if they are less doubtful.
func Resolve(asked Time, inGroup, inAny Report) Answer {
	var edges Edges
	for _, r := range [...]Report{inGroup, inAny} {
		switch {
		case len(edges.Awaited) > 0 && edges.Doubt == Sure:
		case r.Until < asked && r.Running:
			return Answer{Idle: Never}
		case r.Until >= asked && len(r.Awaited) > 0 && (len(edges.Awaited) == 0 || r.Doubt < edges.Doubt):
			edges = Edges{slices.Concat(edges.Awaited, r.Awaited), r.Doubt}
		}
	}
	return Answer{Complete: true, Edges: edges, Idle: Never}
}

// Waits is one rank's edges in the wait-for graph: its slow waits on all its related Comms. The zero value has none.
type Waits struct {
	mu        sync.Mutex
	waits     []*Wait
	lingering atomic.Bool  // some have been given up
	asked     atomic.Int64 // the Time of the last Ask
}

// Ask has the running waits answer a question.
func (ws *Waits) Ask(asked Time) {
	ws.mu.Lock()
	defer ws.mu.Unlock()
	ws.asked.Store(max(int64(asked), ws.asked.Load()))
	for _, w := range ws.waits {
		if w.report.Running {
			w.Waker.Wake()
		}
	}
}

// Answer returns the answer so far to a question from a group in which this rank is m. It is nil for any other group.
func (ws *Waits) Answer(asked Time, m *Member) Answer {
	ws.mu.Lock()
	defer ws.mu.Unlock()
	inGroup, inAny := ws.reports(m)
	return Resolve(asked, inGroup, inAny)
}

// reports sums up the waits. The caller holds mu.
func (ws *Waits) reports(m *Member) (inGroup, inAny Report) {
	for _, w := range ws.waits {
		if !w.report.Running && w.report.Until < Now() {
			continue
		}
		inAny.Add(&w.report)
		if w.Member.outermost() == m {
			inGroup.Add(&w.report)
		}
	}
	return inGroup, inAny
}

// Add merges two reports. The sum is as old as its oldest running wait, or else lasts as long as any of its waits.
func (r *Report) Add(other *Report) {
	switch {
	case r.Running && other.Running:
		r.Until = min(r.Until, other.Until)
	case other.Running:
		r.Running, r.Until = true, other.Until
	case !r.Running:
		r.Until = max(r.Until, other.Until)
	}
	r.add(other.Edges)
}

// update changes the record of the member's rank, and publishes the result.
func (m *Member) update(change func(*Waits)) {
	m = m.outermost()
	ws := m.Waits
	ws.mu.Lock()
	change(ws)
	if m.Board != nil {
		m.Board.Publish(ws.reports(m))
	}
	ws.mu.Unlock()
}

// MoveOn forgets the waits that the rank has given up, since it has turned to other work.
func (m *Member) MoveOn() {
	if m.outermost().Waits.lingering.Load() {
		m.update(func(ws *Waits) {
			ws.lingering.Store(false)
			ws.waits = slices.DeleteFunc(ws.waits, func(w *Wait) bool { return !w.report.Running })
		})
	}
}

// GiveUp ends the wait, if any, of a call that has failed. What [Wait.Stall] reported lingers.
func (m *Member) GiveUp() {
	if m.Board != nil {
		m.Board.MarkRunning(false)
	}
	m.update(func(ws *Waits) {
		for _, w := range ws.waits {
			if w.Member == m && !w.Concurrent {
				w.report.Running = false
				ws.lingering.Store(true)
			}
		}
	})
}

// Wait is the entry in [Waits] of one waiter, which calls its methods. [Member.GiveUp] may take the place of End.
type Wait struct {
	Member     *Member
	Waker      interface{ Wake() } // ends the waiter's sleep, from any goroutine
	Concurrent bool                // it is a message's, of which a member may have any number
	report     Report              // written under the lock of Waits
	listed     bool                // it is in Waits
	marked     bool                // it is on the Board only, by MarkRunning
}

// Begin reports the wait as running.
func (w *Wait) Begin() {
	m := w.Member
	m.MoveOn()
	if w.marked = !w.Concurrent && m.Only && m.Outer == nil; w.marked {
		m.Board.MarkRunning(true) // which takes no lock
		return
	}
	w.set(Report{Running: true})
}

func (w *Wait) set(report Report) {
	w.Member.update(func(ws *Waits) {
		if w.report = report; !w.listed {
			w.listed, ws.waits = true, append(ws.waits, w)
		}
	})
	w.unmark()
}

func (w *Wait) unmark() {
	if w.marked {
		w.marked = false
		w.Member.Board.MarkRunning(false)
	}
}

// End takes the wait out of the record.
func (w *Wait) End() { w.end(false) }

// GiveUp is End for a wait that has failed while its Comm goes on. What Stall reported lingers.
func (w *Wait) GiveUp() { w.end(true) }

func (w *Wait) end(linger bool) {
	if w.unmark(); !w.listed {
		return
	}
	w.Member.update(func(ws *Waits) {
		if linger && w.report.Until > Now() {
			ws.waits = append(ws.waits, &Wait{Member: w.Member, report: Report{Until: w.report.Until, Edges: w.report.Edges}})
			ws.lingering.Store(true)
		}
		w.listed, w.report = false, Report{}
		ws.waits = slices.DeleteFunc(ws.waits, func(other *Wait) bool { return other == w })
	})
}

// Asked reports whether there is a recent question that the wait has yet to answer.
func (w *Wait) Asked() bool {
	m := w.Member.outermost()
	asked := Time(m.Waits.asked.Load())
	if m.Board != nil {
		asked = max(asked, m.Board.Asked())
	}
	return asked > w.report.Until && Now()-asked < Time(Linger)
}

// Answer says which ranks of its group the wait is for now.
func (w *Wait) Answer(edges Edges) { w.answer(edges, Now()) }

// Stall is Answer for a wait that is about to be given up, and so cannot answer later questions.
func (w *Wait) Stall(edges Edges) { w.answer(edges, Now()+Time(Linger)) }

func (w *Wait) answer(edges Edges, until Time) {
	m, awaited := w.Member, edges.Awaited
	if m.Outer != nil {
		m, awaited = m.Outer, Renumbered(awaited, m.InOuter)
	}
	w.set(Report{Running: true, Until: until, Edges: Edges{Renumbered(awaited, m.World), edges.Doubt}})
}
