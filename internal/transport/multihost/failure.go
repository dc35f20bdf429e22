package multihost

import (
	"encoding/json"
	"fmt"
	"strings"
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
	Fault       *fault            `json:",omitempty"`
	Waiting     *engine.Signature `json:",omitempty"`

	Collectives    uint64
	Sent, Received uint64 // exchanges with the rank that the notice is for
}

// fault is a failure and the rank that met it first.
type fault struct {
	engine.Fault
	Rank int
}

// failure is why a group has broken.
type failure struct {
	err   error // for this rank
	fault fault // for the others
}

// faultBytes keeps a notice small enough to be sent at once.
const faultBytes = 1000

// inbox holds one group's notices.
type inbox struct {
	any    atomic.Bool
	mu     sync.Mutex
	fault  *fault
	latest map[int]notice // by sender
}

// Deliver takes a notice from another process. One for a group that this process has left is dropped.
func (n *Node) Deliver(message []byte) {
	var news notice
	if json.Unmarshal(message, &news) != nil {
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

func (g *group) Abort(cause error) {
	f := fault{engine.FaultOf(cause), g.rank}
	f.Text = strings.ToValidUTF8(f.Text[:min(len(f.Text), faultBytes)], "")
	if g.cause.CompareAndSwap(nil, &failure{cause, f}) {
		for rank := range g.members {
			if rank != g.rank {
				g.notify(rank, notice{Fault: &f})
			}
		}
	}
	// If the host's Comm is in a call, that ends through its context instead.
	_ = g.local.Reject(g.cause.Load().fault.sealed())
}

// adopt makes another rank's fault this one's, unless it has failed already, and returns the error that stands.
func (g *group) adopt(f fault) error {
	g.cause.CompareAndSwap(nil, &failure{f.Relayed(f.Rank), f})
	return g.cause.Load().err
}

// sayGoodbye repeats any fault, which is a better explanation than that this rank has gone.
func (g *group) sayGoodbye() {
	var news notice
	if cause := g.cause.Load(); cause != nil {
		news.Fault = &cause.fault
	}
	for rank, m := range g.members {
		if m.host != g.me.host {
			g.notify(rank, news)
		}
	}
}

// stopped breaks the group and says why, if it has failed or the notices show that the running call cannot end.
func (g *group) stopped() error {
	if g.cause.Load() == nil && g.inbox.any.Load() {
		if f, err := g.readNotices(); f != nil {
			return g.adopt(*f)
		} else if err != nil {
			g.Abort(err)
		}
	}
	if cause := g.cause.Load(); cause != nil {
		return cause.err
	}
	return nil
}

func (g *group) readNotices() (*fault, error) {
	g.inbox.mu.Lock()
	defer g.inbox.mu.Unlock()
	if g.inbox.fault != nil {
		return g.inbox.fault, nil
	}
	for rank, news := range g.inbox.latest {
		if uint(rank) >= uint(len(g.members)) {
			return nil, fmt.Errorf("a notice came from rank %d, which is not in the group", rank)
		}
		missesThis := !g.call.Kind.Exchange() && news.Collectives < g.collectives
		if news.Waiting != nil {
			if missesThis && (news.Sent > g.received[rank] || news.Received > g.sent[rank]) {
				return nil, engine.Mismatch(g.rank, g.call.Signature(), rank, *news.Waiting)
			}
		} else if missesThis || news.Received < g.sent[rank] || news.Sent < g.received[rank] {
			return nil, engine.Lost(rank, "has returned or closed its Comm")
		}
	}
	return nil, nil
}
