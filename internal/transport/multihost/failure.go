package multihost

import (
	"encoding/json"
	"fmt"
	"sync"
	"sync/atomic"

	"github.com/weftfabric/weft/internal/engine"
)

// A network reports neither a rank that has given up nor one that has left, so ranks send notices:
//
//	fault    to every rank, from one whose call has failed
//	left     to the ranks of other hosts, on Close
//	waiting  to an exchange's partner that is slow to answer, which may be in a collective instead
//
// A notice can overtake data. So it counts the calls that its sender had begun, and
// ends only a wait for a call that the sender never made.
type notice struct {
	Inbox, From int
	Fault       *engine.Fault     `json:",omitempty"`
	Waiting     *engine.Signature `json:",omitempty"`

	Collectives    uint64
	Sent, Received uint64 // exchanges with the rank that the notice is for
}

// inbox holds one group's notices.
type inbox struct {
	any    atomic.Bool
	mu     sync.Mutex
	fault  *engine.Fault
	latest map[int]notice // by sender
}

// Deliver takes a notice from another process. One for a group that this process has left is dropped.
func (n *Node) Deliver(message []byte) {
	var news notice
	if err := json.Unmarshal(message, &news); err != nil {
		return
	}
	n.mu.Lock()
	box := n.inboxes[news.Inbox]
	n.mu.Unlock()
	if box == nil {
		return
	}
	box.mu.Lock()
	defer box.mu.Unlock()
	if box.latest == nil {
		box.latest = map[int]notice{}
	}
	if box.fault == nil {
		box.fault = news.Fault
	}
	if before, heard := box.latest[news.From]; !heard || before.Waiting != nil {
		box.latest[news.From] = news
	}
	box.any.Store(true)
}

func (g *group) notify(rank int, news notice) {
	news.Inbox, news.From = g.members[rank].inbox, g.rank
	if news.Fault == nil {
		news.Collectives, news.Sent, news.Received = g.collectives, g.sent[rank], g.received[rank]
	}
	message, _ := json.Marshal(news) // numbers and a string cannot fail
	g.network.Notify(g.members[rank].process, message)
}

// Abort leaves it to the rank that met a fault to tell the other hosts.
func (g *group) Abort(cause error) {
	if first := g.failure.Set(cause); !first {
		return
	}
	fault := g.relay(cause)
	g.local.Abort(fault)
	for rank := range g.members {
		if fault.Reporter == g.rank && rank != g.rank {
			g.notify(rank, notice{Fault: fault})
		}
	}
}

func (g *group) relay(cause error) *engine.Fault {
	fault := engine.Relay(cause, g.rank)
	fault.Outer = true
	return fault
}

// notifyLeft repeats any fault, which is a better explanation than that this rank has gone.
func (g *group) notifyLeft() {
	var news notice
	if cause := g.failure.Err(); cause != nil {
		news.Fault = g.relay(cause)
	}
	for rank, m := range g.members {
		if m.host != g.me.host {
			g.notify(rank, news)
		}
	}
}

// noticed says why the running call cannot end, if the notices show it.
func (g *group) noticed() error {
	if !g.inbox.any.Load() {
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
		if news.Waiting != nil {
			if missesThis && (news.Sent > g.received[rank] || news.Received > g.sent[rank]) {
				return engine.Mismatch(g.rank, g.call.Signature(), rank, *news.Waiting)
			}
		} else if missesThis || news.Received < g.sent[rank] || news.Sent < g.received[rank] {
			return engine.Left(rank)
		}
	}
	return nil
}
