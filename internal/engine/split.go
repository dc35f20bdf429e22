package engine

import (
	"cmp"
	"context"
	"maps"
	"slices"
	"sync"

	"github.com/weftfabric/weft/internal/kernel"
)

// Split makes one group of the ranks of each color, ordered by key and then by rank.
// A negative color gets nil.
func (c *Comm) Split(ctx context.Context, color, key int) (*Comm, error) {
	if !c.enter() {
		return nil, c.refusal()
	}
	defer c.leave()
	child, err := c.split(ctx, color, key)
	if err != nil {
		return nil, c.failIn(Split, err)
	}
	return child, nil
}

func (c *Comm) split(ctx context.Context, color, key int) (*Comm, error) {
	choices := make([]int64, 2*c.size)
	c.call = Call{Kind: Split, Type: kernel.Int64, Src: Slice([]int64{int64(color), int64(key)}), Dst: Slice(choices)}
	err := c.run(ctx)
	c.call = Call{}
	if err != nil {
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
	return newComm(transport, slices.Index(members, c.rank), len(members), c.family), nil
}

// family is the open Comms that descend from one rank's first.
type family struct {
	mu    sync.Mutex
	comms map[*Comm]struct{}
}

func (f *family) add(c *Comm) {
	f.mu.Lock()
	defer f.mu.Unlock()
	if f.comms == nil {
		f.comms = map[*Comm]struct{}{}
	}
	f.comms[c] = struct{}{}
}

func (f *family) remove(c *Comm) {
	f.mu.Lock()
	defer f.mu.Unlock()
	delete(f.comms, c)
}

func (f *family) open() []*Comm {
	f.mu.Lock()
	defer f.mu.Unlock()
	return slices.Collect(maps.Keys(f.comms))
}

// CloseFamily closes the Comm and every Comm split from it, for a rank that has ended.
func (c *Comm) CloseFamily() {
	for open := c.family.open(); len(open) > 0; open = c.family.open() {
		for _, comm := range open {
			_ = comm.Close() // the rank's own result is the one to report
		}
	}
}
