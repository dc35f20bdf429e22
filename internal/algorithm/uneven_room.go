package algorithm

import (
	"context"
	"fmt"
	"hash/fnv"
	"math"
	"os"
	"sync"
	"unsafe"

	"github.com/weftfabric/weft/internal/fault"
	"github.com/weftfabric/weft/internal/kernel"
	"github.com/weftfabric/weft/internal/plan"
	"github.com/weftfabric/weft/internal/sysmem"
)

// unchecked is the bytes, over all ranks, under which results cost less than asking whether they fit.
const unchecked = 16 << 20

// makeRoom sets the Result.
func (u *uneven) makeRoom(ctx context.Context) (err error) {
	length, blocks := u.resultLength()
	var need int64
	if length > int64(u.Dst.Len) {
		need = times(length, u.width)
	}
	// Elements of no size take no memory, but there may be more than a slice can count.
	if length > math.MaxInt-1 {
		need = tooMany
	}
	if u.cramped && times(times(u.most, max(u.width, 1)), blocks) >= unchecked {
		if err := u.checkNeeds(ctx, need); err != nil {
			return err
		}
	} else if need >= unchecked {
		return fault.ErrCorrupt
	}
	u.Result = plan.Buffer{Ptr: u.Dst.Ptr, Len: int(length)}
	switch {
	case u.Result.Len <= u.Dst.Len:
	case u.Allocator != nil:
		u.Result.Ptr, err = u.Allocator.Allocate(int(need))
	default:
		u.Result.Ptr = unsafe.Pointer(unsafe.SliceData(make([]uint64, (need+7)/8))) // elements have no pointers
	}
	return err
}

// resultLength returns the elements in this rank's result, and the blocks in those of all ranks.
func (u *uneven) resultLength() (length int64, blocks int) {
	switch {
	case u.Kind == plan.BroadcastV:
		return u.most, u.Size
	case !u.Kind.Gathers():
		return u.received[u.Rank], u.Size
	case !u.Kind.ToRoot():
		return u.received.sum(), u.Size * u.Size
	case u.Rank == u.Root:
		return u.received.sum(), u.Size
	}
	return 0, u.Size
}

// checkNeeds has all ranks reach one verdict before any allocates. It adds up the needs of those on one host,
// since the system counts new memory only when it is written, and would promise the same to each.
func (u *uneven) checkNeeds(ctx context.Context, need int64) error {
	const needWord, hostWord, availableWord, words = 0, 1, 2, 3
	table := resize(&u.needs, words*u.Size)
	mine := table[words*u.Rank:][:words]
	clear(mine)
	if need > 0 {
		mine[needWord], mine[hostWord], mine[availableWord] = need, thisHost(), sysmem.Available()
		if need <= mine[availableWord] && sysmem.CheckHeap(need) != nil {
			mine[availableWord] = 0 // the process's own limit is the trouble
		}
	}
	if err := u.Step(ctx, &plan.Call{Kind: plan.AllGather, Type: kernel.Int64, Src: plan.Slice(mine), Dst: plan.Slice(table)}); err != nil {
		return err
	}
	if mine[needWord] != need {
		return fault.ErrCorrupt
	}
	byHost := map[int64]int64{}
	for rank := range u.Size {
		if theirs := table[words*rank:]; theirs[needWord] > 0 {
			byHost[theirs[hostWord]] = plus(byHost[theirs[hostWord]], theirs[needWord])
		}
	}
	for rank := range u.Size {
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
