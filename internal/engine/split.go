package engine

import (
	"cmp"
	"context"
	"slices"
	"sync"
	"sync/atomic"

	"github.com/weftfabric/weft/internal/fault"
	"github.com/weftfabric/weft/internal/kernel"
	"github.com/weftfabric/weft/internal/plan"
)

// Split makes one group of the ranks of each color, ordered by key and then by rank.
// A negative color gets nil.
func (c *Comm) Split(ctx context.Context, color, key int) (*Comm, error) {
	if !c.enter() {
		return nil, c.refusal()
	}
	c.running, c.unfinished = plan.Split, true
	defer c.leave()
	child, err := c.split(ctx, color, key)
	return child, c.end(0, err)
}

func (c *Comm) split(ctx context.Context, color, key int) (*Comm, error) {
	choices := make([]int64, 2*c.size)
	choice := []int64{int64(color), int64(key)}
	if ctx == nil {
		return nil, errNilContext
	}
	if err := c.Step(ctx, &plan.Call{Kind: plan.Split, Type: kernel.Int64, Src: plan.Slice(choice), Dst: plan.Slice(choices)}); err != nil {
		return nil, err
	}
	var members []int
	for rank := range c.size {
		if color >= 0 && choices[2*rank] == int64(color) {
			members = append(members, rank)
		}
	}
	slices.SortStableFunc(members, func(a, b int) int { return cmp.Compare(choices[2*a+1], choices[2*b+1]) })
	transport, err := c.transport.Subgroup(ctx, members)
	if err != nil || members == nil {
		return nil, err
	}
	child := newComm(transport, slices.Index(members, c.rank), len(members), c.family)
	if c.world != nil {
		members = fault.Renumbered(members, c.world)
	}
	c.family.lastBlame.Store(nil) // the rank has recovered
	child.Among(members, c.worldSize)
	child.timeout.Store(c.timeout.Load())
	transport.Bind(child, c.transport)
	child.member.MoveOn()
	c.family.add(child)
	return child, nil
}

// family is the open Comms that descend from one rank's first, and their streams.
type family struct {
	mu      sync.Mutex
	comms   []*Comm // never changed in place, so that it can be read without a copy
	streams []*Stream

	goroutine string // the rank's own
	failures  streamFailures
	lastBlame atomic.Pointer[blame]
}

func (f *family) add(c *Comm) {
	f.mu.Lock()
	defer f.mu.Unlock()
	f.comms = append(slices.Clip(f.comms), c)
}

func (f *family) remove(c *Comm) {
	f.mu.Lock()
	defer f.mu.Unlock()
	if i := slices.Index(f.comms, c); i >= 0 {
		f.comms = slices.Concat(f.comms[:i], f.comms[i+1:])
	}
}

func (f *family) open() []*Comm {
	f.mu.Lock()
	defer f.mu.Unlock()
	return f.comms
}

func (f *family) addStream(s *Stream) {
	f.mu.Lock()
	defer f.mu.Unlock()
	f.streams = append(f.streams, s)
}

func (f *family) removeStream(s *Stream) {
	f.mu.Lock()
	defer f.mu.Unlock()
	f.streams = slices.DeleteFunc(f.streams, func(other *Stream) bool { return other == s })
}

func (f *family) openStreams() []*Stream {
	f.mu.Lock()
	defer f.mu.Unlock()
	return slices.Clone(f.streams)
}

// CloseFamily closes the Comm and every Comm split from it, for a rank that has ended.
// It waits for the functions that their streams are running.
func (c *Comm) CloseFamily() {
	for open := c.family.open(); len(open) > 0; open = c.family.open() {
		for _, comm := range open {
			_ = comm.Close() // the rank's own result is the one to report
		}
	}
	for _, s := range c.family.openStreams() {
		_ = s.Close()
	}
}
