package engine

import (
	"context"
	"fmt"
	"hash/fnv"
	"math"
	"os"
	"sync"
	"unsafe"

	"github.com/weftfabric/weft/internal/kernel"
	"github.com/weftfabric/weft/internal/sysmem"
)

// unchecked is the bytes, over all ranks, under which results cost less than asking whether they fit.
const unchecked = 16 << 20

// makeRoom sets the Result.
func (p *plan) makeRoom(ctx context.Context) error {
	length, blocks := p.resultLength()
	var need int64
	if length > int64(p.Dst.Len) {
		need = times(length, p.width)
	}
	// Elements of no size take no memory, but there may be more than a slice can count.
	if length > math.MaxInt-1 {
		need = tooMany
	}
	if p.cramped && times(times(p.most, max(p.width, 1)), blocks) >= unchecked {
		if err := p.checkNeeds(ctx, need); err != nil {
			return err
		}
	} else if need >= unchecked {
		return ErrCorrupt
	}
	p.Result = Buffer{Ptr: p.Dst.Ptr, Len: int(length)}
	if p.Result.Len > p.Dst.Len {
		p.Result.Ptr = unsafe.Pointer(unsafe.SliceData(make([]uint64, (need+7)/8))) // elements have no pointers
	}
	return nil
}

// resultLength returns the elements in this rank's result, and the blocks in those of all ranks.
func (p *plan) resultLength() (length int64, blocks int) {
	switch {
	case p.Kind == BroadcastV:
		return p.most, p.size
	case !p.Kind.Gathers():
		return p.received[p.rank], p.size
	case !p.Kind.ToRoot():
		return p.received.sum(), p.size * p.size
	case p.rank == p.Root:
		return p.received.sum(), p.size
	}
	return 0, p.size
}

// checkNeeds has all ranks reach one verdict before any allocates. It adds up the needs of those on one host,
// since the system counts new memory only when it is written, and would promise the same to each.
func (p *plan) checkNeeds(ctx context.Context, need int64) error {
	const needWord, hostWord, availableWord, words = 0, 1, 2, 3
	table := resize(&p.workspace().needs, words*p.size)
	mine := table[words*p.rank:][:words]
	clear(mine)
	if need > 0 {
		mine[needWord], mine[hostWord], mine[availableWord] = need, thisHost(), sysmem.Available()
		if need <= mine[availableWord] && sysmem.CheckHeap(need) != nil {
			mine[availableWord] = 0 // the process's own limit is the trouble
		}
	}
	if err := p.step(ctx, &Call{Kind: AllGather, Type: kernel.Int64, Src: Slice(mine), Dst: Slice(table)}); err != nil {
		return err
	}
	if mine[needWord] != need {
		return ErrCorrupt
	}
	byHost := map[int64]int64{}
	for rank := range p.size {
		if theirs := table[words*rank:]; theirs[needWord] > 0 {
			byHost[theirs[hostWord]] = plus(byHost[theirs[hostWord]], theirs[needWord])
		}
	}
	for rank := range p.size {
		theirs := table[words*rank:]
		if all := byHost[theirs[hostWord]]; theirs[needWord] > 0 && all > theirs[availableWord] {
			return fmt.Errorf("the result is too large for memory: rank %d needs %s, all ranks on its host need %s, and %s is available",
				rank, formatNeed(theirs[needWord]), formatNeed(all), sysmem.Format(theirs[availableWord]))
		}
	}
	return nil
}

func formatNeed(bytes int64) string {
	if bytes == tooMany {
		return "more than can be addressed"
	}
	return sysmem.Format(bytes)
}

// thisHost stands for the host's name. A container has its own, as it may have its own limit.
var thisHost = sync.OnceValue(func() int64 {
	name, _ := os.Hostname() // ranks without one count as neighbours
	digest := fnv.New64a()
	digest.Write([]byte(name))
	return int64(digest.Sum64())
})
