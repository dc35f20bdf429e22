package multihost

import (
	"cmp"
	"encoding/json"
	"fmt"
	"sync"
	"sync/atomic"

	"github.com/weftfabric/weft/internal/fault"
	"github.com/weftfabric/weft/internal/message"
)

// A network reports neither a rank that has given up nor one that has left, so ranks send notices:
//
//	fault    to every rank, from the one that met it; to the ranks of other hosts, from each that it then stops
//	left     to the ranks of other hosts, on Close
//	waiting  to an exchange's partner that is slow to answer, which may be in a collective or the wrong exchange
//	question to every process, from a rank that is about to give up, and back: see question.go
//
// A notice can overtake data. So it counts the calls that its sender had begun, and
// ends only a wait for a call that the sender never made.
type notice struct {
	Inbox, From int
	Fault       *fault.Fault `json:",omitempty"`
	LeftAfter   *fault.Fault `json:",omitempty"`
	Waiting     *fault.Side  `json:",omitempty"`
	Question    *question    `json:",omitempty"`

	Collectives    uint64
	Sent, Received uint64 // exchanges with the rank that the notice is for
	Frames         uint64 // of messages, sent to that rank
}

// inbox holds one group's notices.
type inbox struct {
	member fault.Member // this rank, for its answers
	moved  fault.Stamp

	nonEmpty atomic.Bool
	mu       sync.Mutex
	fault    *fault.Fault
	left     error          // of the first rank to say that it has left
	latest   map[int]notice // by sender

	frames message.Arrivals
	gone   map[int]notice // by sender: the first that says that it has failed or left
	alerts atomic.Uint64

	asked   fault.Time           // of this rank's last question
	answers map[int]fault.Answer // to that, by process
}

// Deliver takes a notice from another process. One for a group that this process has left is dropped.
func (n *Node) Deliver(encoded []byte) {
	var news notice
	if err := json.Unmarshal(encoded, &news); err != nil {
		return
	}
	n.mu.Lock()
	box, issued := n.inboxes[news.Inbox], uint(news.Inbox) < uint(n.issued)
	n.mu.Unlock()
	if news.Question != nil {
		n.deliverQuestion(box, news.Question)
		return
	}
	if box == nil {
		if issued {
			n.discard(news.Inbox)
		}
		return
	}
	box.mu.Lock()
	defer box.mu.Unlock()
	if box.latest == nil {
		box.latest, box.gone = map[int]notice{}, map[int]notice{}
	}
	if _, heard := box.gone[news.From]; !heard && news.Waiting == nil {
		box.gone[news.From] = news
		box.alerts.Add(1)
	}
	if box.fault == nil {
		box.fault = news.Fault
	}
	if box.left == nil && news.Waiting == nil {
		box.left = news.left()
	}
	if before, heard := box.latest[news.From]; !heard || before.Waiting != nil {
		box.latest[news.From] = news
	}
	box.nonEmpty.Store(true)
}

func (g *group) notify(rank int, news notice) {
	news.Inbox, news.From, news.Frames = g.members[rank].inbox, g.rank, g.posted.to(rank)
	if news.Fault == nil {
		news.Collectives, news.Sent, news.Received = g.collectives, g.sent[rank], g.received[rank]
	}
	g.node.notify(g.members[rank].process, news)
}

// Abort breaks the group on this host, and sends notices.
func (g *group) Abort(cause error) {
	if first := g.failure.Set(cause); !first {
		return
	}
	f := g.relay(cause)
	g.local.Abort(f)
	for rank, m := range g.members {
		if f.Reporter == g.rank && rank != g.rank || m.host != g.me.host {
			g.notify(rank, notice{Fault: f})
		}
	}
}

// Reclaim has nothing to add to that of the host's Comm, since the network sees only staging buffers.
func (g *group) Reclaim() {}

func (g *group) relay(cause error) *fault.Fault {
	f := g.comm.Relay(cause)
	f.Outer = true
	return f
}

func (g *group) Leave(after error) {
	if after != nil {
		g.leftAfter = g.relay(after)
		g.local.Leave(g.leftAfter)
	}
}

func (g *group) Ended() error {
	onHost := g.translate(g.local.Ended())
	g.inbox.mu.Lock()
	defer g.inbox.mu.Unlock()
	if err := g.failure.Err(); err != nil {
		return err
	}
	if g.inbox.fault != nil {
		return g.inbox.fault
	}
	return cmp.Or(onHost, g.inbox.left)
}

// left is the error of a call that needs the notice's sender, which has left.
func (news *notice) left() error {
	if news.LeftAfter != nil {
		return news.LeftAfter
	}
	return fault.Left(news.From)
}

// notifyLeft repeats any fault, which is a better explanation than that this rank has gone.
func (g *group) notifyLeft() {
	news := notice{LeftAfter: g.leftAfter}
	if cause := g.failure.Err(); cause != nil {
		news.Fault = g.relay(cause)
	}
	for rank, m := range g.members {
		if m.host != g.me.host {
			g.notify(rank, news)
		}
	}
}

// Failed is [fault.Link]'s. A failure may reach this host's ranks before its notice reaches this one.
func (g *group) Failed() error {
	onHost := g.translate(g.local.Failed())
	return cmp.Or(g.failure.Err(), g.noticed(), onHost)
}

// interrupted says why the running call must end, or is nil. A call that never has to sleep asks between its steps.
func (g *group) interrupted() error { return g.failure.Stopped(g.ctx, g.noticed, nil) }

// noticed says why the running call cannot end, if the notices show it.
func (g *group) noticed() error {
	if !g.inbox.nonEmpty.Load() {
		return nil
	}
	g.inbox.mu.Lock()
	defer g.inbox.mu.Unlock()
	if g.inbox.fault != nil {
		return g.inbox.fault
	}
	for rank, news := range g.inbox.latest {
		if uint(rank) >= uint(len(g.members)) {
			return fmt.Errorf("a notice came from rank %d, which is not in the group", rank)
		}
		missesThis := !g.call.Kind.Exchange() && news.Collectives < g.collectives
		needsItsNext := missesThis || news.Received < g.sent[rank] || news.Sent < g.received[rank]
		needsMyNext := news.Sent > g.received[rank] || news.Received > g.sent[rank]
		switch {
		case !needsItsNext:
		case news.Waiting == nil:
			return news.left()
		case needsMyNext && g.call.Kind.Exchange():
			return fault.Deadlock(fault.Side{Rank: g.rank, Signature: g.call.Signature, To: g.call.To, From: g.call.From}, *news.Waiting)
		case needsMyNext:
			return fault.Mismatch(g.rank, g.call.Signature, rank, news.Waiting.Signature)
		}
	}
	return nil
}
