package multihost

import (
	"context"
	"fmt"
	"time"
	"unsafe"

	"github.com/weftfabric/weft/internal/engine"
	"github.com/weftfabric/weft/internal/fault"
	"github.com/weftfabric/weft/internal/wait"
)

const (
	spinPolls = 32 // each asks the network, so they take about ten microseconds
	// yieldFor outlasts a segment on a fast network, which moves only while it is polled.
	yieldFor     = 5 * time.Millisecond
	longestSleep = 5 * time.Millisecond
)

var polling = wait.Policy{Spins: spinPolls, YieldFor: yieldFor, Polled: true}

func (g *group) Bind(c *engine.Comm, _ engine.Transport) {
	member := &g.inbox.member
	*member = fault.Member{Rank: g.rank, World: g.processes, WorldSize: g.node.size, Waits: &g.node.waits, Link: g, Moved: &g.inbox.moved}
	g.comm = c
	c.SetMember(member)
	g.local.PartOf(c, g.home.ranks)
	g.waiter.Init(wait.Config{
		Comm: c, Member: member, Transport: g, Timeout: g.timeout, Policy: polling,
	})
}

// Stopped is [wait.Transport]'s.
func (g *group) Stopped(ctx context.Context, on wait.Peers) error {
	return g.failure.Stopped(ctx, g.noticed, on.Late)
}

// betweenPolls is 1/32 of the time waited so far, which bounds the delay that polling adds.
func betweenPolls(slept time.Duration) time.Duration { return (yieldFor + slept) / 32 }

// Sleep is [wait.Transport]'s.
func (g *group) Sleep(_ context.Context, slept, most time.Duration) {
	g.network.Sleep(min(betweenPolls(slept), longestSleep, most))
}

// Wake has nothing to do, since sleeps are short.
func (g *group) Wake() {}

// awaited is the [wait.Peers] of a wait for the network. Only notices and finished transfers tell anything of them.
type awaited struct{ ranks []int }

func (*awaited) Hopeless(bool) error { return nil }
func (a *awaited) Late() []int       { return a.ranks }
func (*awaited) Beats() uint64       { return 0 }

// waitFor returns the peers of a wait for some ranks.
func (g *group) waitFor(ranks []int) wait.Peers {
	g.awaited.ranks = append(g.awaited.ranks[:0], ranks...)
	return &g.awaited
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
		g.waiter.Progressed()
		g.comm.Moved()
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
