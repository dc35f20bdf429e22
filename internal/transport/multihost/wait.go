package multihost

import (
	"fmt"
	"time"
	"unsafe"

	"github.com/weftfabric/weft/internal/fault"
	"github.com/weftfabric/weft/internal/wait"
)

const (
	spinFor = 10 * time.Microsecond
	// yieldFor outlasts a segment on a fast network, which moves only while it is polled.
	yieldFor     = 5 * time.Millisecond
	longestSleep = 5 * time.Millisecond
)

// waiter paces one wait for the network. The zero value has just seen progress.
type waiter struct {
	clock    wait.Stopwatch
	idle     time.Duration
	recorded bool
}

// pause lets a little time pass, or says why the wait for some ranks must end.
func (g *group) pause(w *waiter, awaited []int) error {
	w.idle = w.clock.Look(g.timeout)
	if w.idle >= spinFor {
		g.comm.BeginWait(g.ctx.Context, wait.Clock())
	}
	if w.idle >= fault.LongWait && !w.recorded {
		w.recorded, g.recorded = true, true
		g.node.witness.record(waitKey{inbox: g.me.inbox}, fault.Renumbered(awaited, g.processes))
	}
	switch err := g.failure.Stopped(g.ctx.Context, g.noticed, func() []int { return awaited }); {
	case err != nil:
		return g.blame(err, &w.clock)
	case w.idle >= g.timeout:
		return g.blame(fault.TimedOut(g.timeout, awaited), &w.clock)
	case w.idle >= yieldFor:
		g.network.Yield(min(w.idle/32, longestSleep))
	case w.idle >= spinFor:
		g.network.Yield(0)
	}
	return nil
}

func (g *group) send(r *Request, rank int, c channel, p unsafe.Pointer, bytes int) (err error) {
	*r, err = g.network.Send(g.members[rank].process, c.tag(g.members[rank].inbox), p, bytes)
	return unreachable(rank, err)
}

func (g *group) receive(r *Request, rank int, c channel, p unsafe.Pointer, bytes int) (err error) {
	*r, err = g.network.Receive(g.members[rank].process, c.tag(g.me.inbox), p, bytes)
	return unreachable(rank, err)
}

// done reports whether a transfer with a rank is over, and then clears the request.
func (g *group) done(r *Request, rank int) (bool, error) {
	if *r == 0 {
		return true, nil
	}
	done, err := g.network.Done(*r)
	if done || err != nil {
		*r = 0
		g.comm.EndWait(wait.Clock())
		g.comm.Moved()
	}
	if done && g.recorded {
		g.recorded = false
		g.node.witness.record(waitKey{inbox: g.me.inbox}, nil)
	}
	return done, unreachable(rank, err)
}

func (g *group) abandon(requests ...*Request) {
	for _, r := range requests {
		if *r != 0 {
			g.stagingUsers.Add(1)
			g.network.Abandon(*r, g.leaveStaging)
			*r = 0
		}
	}
}

func unreachable(rank int, err error) error {
	if err == nil {
		return nil
	}
	return fault.Lost(rank, fmt.Sprint("cannot be reached: ", err))
}
