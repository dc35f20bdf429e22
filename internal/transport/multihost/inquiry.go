package multihost

import (
	"cmp"
	"encoding/json"
	"maps"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/weftfabric/weft/internal/fault"
	"github.com/weftfabric/weft/internal/wait"
)

// A rank that is about to give up asks every process whom it waits for. A process keeps a record of its long
// waits, and answers from that whatever its ranks are doing, so one that does not answer is frozen or cut off.
// A process's number is its rank in the world.

// question is the part of a notice that asks, or that answers.
type question struct {
	Number   uint64
	Process  int           // the sender
	Answered bool          `json:",omitempty"`
	Awaited  []int         `json:",omitempty"`
	Idle     time.Duration // as [fault.Inquiry.Idle]
}

// noInbox is the inbox of a question to a process outside the asker's group.
const noInbox = -1

// waitKey names one of a group's waits. An exchange may wait on its host and on the network at once.
type waitKey struct {
	inbox  int
	onHost bool
}

type longWait struct {
	awaited []int
	until   time.Time // zero unless it has been given up
}

// witness is a process's long waits, and the answers to its open questions.
type witness struct {
	mu        sync.Mutex
	waits     map[waitKey]longWait
	answers   map[uint64]map[int]*question // by question and process
	questions uint64
	lingering atomic.Bool // some wait has been given up

	// The network may deliver under a lock of its own, so answers are sent by other goroutines, under this one.
	sending       sync.Mutex
	process, size int // the size is zero while no answer may be sent
}

func (w *witness) record(key waitKey, awaited []int) {
	w.mu.Lock()
	defer w.mu.Unlock()
	if awaited == nil {
		delete(w.waits, key)
	} else {
		w.waits[key] = longWait{awaited: awaited}
	}
}

// giveUp ends the waits of a group that has failed.
func (w *witness) giveUp(inbox int, cause error) {
	w.mu.Lock()
	defer w.mu.Unlock()
	now := time.Now()
	for key, wait := range w.waits {
		switch {
		case key.inbox == inbox && fault.Lingers(cause):
			w.waits[key] = longWait{wait.awaited, now.Add(fault.Linger)}
			w.lingering.Store(true)
		case key.inbox == inbox:
			delete(w.waits, key)
		}
	}
}

// moveOn forgets the waits that were given up, since the process has begun another call.
func (w *witness) moveOn() {
	if !w.lingering.Load() {
		return
	}
	w.mu.Lock()
	defer w.mu.Unlock()
	w.lingering.Store(false)
	maps.DeleteFunc(w.waits, func(_ waitKey, wait longWait) bool { return !wait.until.IsZero() })
}

func (w longWait) over(now time.Time) bool { return !w.until.IsZero() && now.After(w.until) }

// awaited returns whom the process waits for in a group, or else in any.
func (w *witness) awaited(inbox int) []int {
	w.mu.Lock()
	defer w.mu.Unlock()
	var here, anywhere []int
	for key, wait := range w.waits {
		if wait.over(time.Now()) {
			continue
		}
		anywhere = append(anywhere, wait.awaited...)
		if key.inbox == inbox {
			here = append(here, wait.awaited...)
		}
	}
	if here == nil {
		here = anywhere
	}
	slices.Sort(here)
	return slices.Compact(here)
}

// answerAs starts the answers, or with a size of zero stops them.
func (w *witness) answerAs(process, size int) {
	w.sending.Lock()
	defer w.sending.Unlock()
	w.process, w.size = process, size
}

func (n *Node) hear(inbox int, q *question) {
	w := &n.witness
	if !q.Answered {
		go n.answer(inbox, q)
		return
	}
	w.mu.Lock()
	defer w.mu.Unlock()
	if answers := w.answers[q.Number]; answers != nil {
		answers[q.Process] = q
	}
}

func (n *Node) answer(inbox int, q *question) {
	w, idle := &n.witness, wait.Never
	if box := n.inbox(inbox); box != nil {
		idle = box.moved.Idle()
	}
	w.sending.Lock()
	defer w.sending.Unlock()
	if uint(q.Process) < uint(w.size) {
		n.notify(q.Process, notice{Question: &question{q.Number, w.process, true, w.awaited(inbox), idle}})
	}
}

func (n *Node) notify(process int, news notice) {
	message, _ := json.Marshal(news) // numbers and a string cannot fail
	n.network.Notify(process, message)
}

// blame is [fault.Inquiry.Blame].
func (g *group) blame(err error, quiet *wait.Stopwatch) error {
	if fault.Stalled(err) == nil {
		return err
	}
	w, answers := &g.node.witness, map[int]*question{}
	w.mu.Lock()
	w.questions++
	q := &question{Number: w.questions, Process: g.me.process}
	w.answers[q.Number] = answers
	w.mu.Unlock()
	defer func() {
		w.mu.Lock()
		defer w.mu.Unlock()
		delete(w.answers, q.Number)
	}()
	ask := sync.OnceFunc(func() { g.askAll(q) })
	answerOf := func(process int) question {
		ask()
		w.mu.Lock()
		defer w.mu.Unlock()
		return *cmp.Or(answers[process], &question{Idle: wait.Never})
	}
	inquiry := fault.Inquiry{
		Rank: g.rank, World: g.processes, WorldSize: g.node.size, Quiet: quiet,
		Failed: func() error { return cmp.Or(g.failure.Err(), g.noticed()) },
		Idle:   func(process int) time.Duration { return answerOf(process).Idle },
		Waits: func(process int) ([]int, bool) {
			answer := answerOf(process)
			return answer.Awaited, answer.Answered
		},
	}
	return inquiry.Blame(err)
}

func (g *group) askAll(q *question) {
	inboxes := slices.Repeat([]int{noInbox}, g.node.size)
	for _, m := range g.members {
		inboxes[m.process] = m.inbox
	}
	for process, inbox := range inboxes {
		if process != g.me.process {
			g.node.notify(process, notice{Inbox: inbox, Question: q})
		}
	}
}

// Waiting is [engine.Overseer]'s, for the host's Comm.
func (g *group) Waiting(awaited []int) {
	if awaited != nil {
		awaited = fault.Renumbered(fault.Renumbered(awaited, g.home.ranks), g.processes)
	}
	g.node.witness.record(waitKey{g.me.inbox, true}, awaited)
}

// Blame is [engine.Overseer]'s. It fails the group there and then, so that the host's ranks hear this group's numbers.
func (g *group) Blame(err error, quiet *wait.Stopwatch) error {
	if own := fault.Stalled(err); own != nil {
		verdict := g.blame(own.Renumber(g.home.ranks), quiet)
		if verdict == nil {
			return nil
		}
		g.Abort(verdict)
	}
	return err
}

// ShowProgress is [engine.Overseer]'s.
func (g *group) ShowProgress() { g.comm.ShowProgress() }
