package weft_test

import (
	"context"
	"errors"
	"os"
	"slices"
	"testing"
	"unsafe"

	"golang.org/x/sys/unix"

	"github.com/weftfabric/weft"
	"github.com/weftfabric/weft/internal/engine"
	"github.com/weftfabric/weft/internal/testutil/expect"
	"github.com/weftfabric/weft/internal/testutil/ranktest"
	"github.com/weftfabric/weft/lnc"
)

// beginSum returns while rank 0 waits in a sum of src, which holds ones. The result makes rank 1's call, and checks both.
func beginSum(t *testing.T, pair [2]*weft.Comm, src []int32) (finish func()) {
	t.Helper()
	mine, result := make([]int32, len(src)), make(chan error, 1)
	go func() { result <- weft.AllReduce(t.Context(), pair[0], src, mine, weft.Add) }()
	expect.NoError(t, ranktest.UntilWaited(pair[0], 0))
	return func() {
		t.Helper()
		theirs := slices.Repeat([]int32{2}, len(src))
		expect.NoError(t, errors.Join(weft.AllReduce(t.Context(), pair[1], theirs, theirs, weft.Add), <-result))
		if all := slices.Concat(mine, theirs); slices.Min(all) != 3 || slices.Max(all) != 3 {
			t.Errorf("a nil error, but the sums are from %d to %d, want 3", slices.Min(all), slices.Max(all))
		}
	}
}

// pastTheRing is more elements than a call can send before its peer arrives.
const pastTheRing = 5 << 18

func TestMemoryOutlastsTheCallsThatUseIt(t *testing.T) {
	for _, user := range []string{"its own Comm", "a child", "another group"} {
		t.Run(user, func(t *testing.T) {
			owner := joinPair(t)
			pair := owner
			switch user {
			case "a child":
				pair = splitPair(t, owner)
			case "another group":
				pair = joinPair(t)
			}
			src := allocOnes(t, owner[0], pastTheRing)
			finish := beginSum(t, pair, src)
			expect.NoError(t, weft.Free(owner[0], src))
			expect.Error(t, weft.Free(owner[0], src), engine.ErrNotAllocated)
			finish()
			if next := allocOnes(t, owner[0], pastTheRing); &next[0] != &src[0] {
				t.Error("the memory did not go back when the call ended")
			}
			if user == "another group" {
				finish = beginSum(t, pair, src)
				closePair(t, owner)
				finish()
				if slices.Max(src) != 0 {
					t.Error("the contents did not go when the call ended")
				}
			}
		})
	}
}

func sharedTile(t *testing.T, pair [2]*weft.Comm, n int) (cores [2]*lnc.Core, tiles [2]lnc.Tile[int32]) {
	t.Helper()
	for rank, c := range pair {
		var err error
		cores[rank], err = lnc.Attach(c, lnc.Options{})
		expect.NoError(t, err)
		tiles[rank], err = lnc.NewTile[int32](cores[rank], lnc.SharedHBM, 1, n)
		expect.NoError(t, err)
	}
	copy(tiles[0].Row(0), slices.Repeat([]int32{1}, n))
	return cores, tiles
}

func TestSharedTileOutlastsTheCallsThatUseIt(t *testing.T) {
	pair := joinPair(t)
	cores, tiles := sharedTile(t, pair, pastTheRing)
	row := tiles[0].Row(0)
	finish := beginSum(t, pair, row)
	expect.NoError(t, errors.Join(lnc.Free(cores[0], tiles[0]), lnc.Free(cores[1], tiles[1])))
	finish()
	if row[0] != 0 {
		t.Error("the pages did not go back when the call ended")
	}
}

func TestABlockedCallDoesNotHoldLaterMemory(t *testing.T) {
	pair := joinPair(t)
	defer beginSum(t, splitPair(t, pair), []int32{1})()
	first := allocOnes(t, pair[0], 1000)
	expect.NoError(t, weft.Free(pair[0], first))
	if second := allocOnes(t, pair[0], 1000); &second[0] != &first[0] {
		t.Error("the memory was not reused")
	}
}

func TestMemoryOfAClosedCommIsRefused(t *testing.T) {
	old := joinPair(t)
	allocated := allocOnes(t, old[0], 1<<12)
	_, tiles := sharedTile(t, old, 1<<12)
	stale := [][]int32{allocated, allocated[1<<12-1:], tiles[0].Row(0), tiles[1].Row(0)[5:9]}
	child := splitPair(t, old)
	closePair(t, old)
	beginSum(t, child, allocated)() // a child keeps it all
	closePair(t, child)

	for _, s := range stale {
		for _, asDst := range []bool{false, true} {
			pair, fresh := joinPair(t), make([]int32, len(s))
			beginSum(t, pair, slices.Repeat([]int32{1}, len(s)))() // the next may take the fast path
			err := onBoth(func(rank int) error {
				src, dst := s, fresh
				if rank == 1 {
					src, dst = make([]int32, len(s)), make([]int32, len(s))
				} else if asDst {
					src, dst = dst, src
				}
				return weft.AllReduce(t.Context(), pair[rank], src, dst, weft.Add)
			})
			expect.Error(t, err, weft.ErrPeerLost, "Alloc memory whose Comm has closed")
		}
	}
}

func TestTileOfAClosedCommIsRefused(t *testing.T) {
	pair := joinPair(t)
	cores, tiles := sharedTile(t, pair, 4)
	dst, err := lnc.NewTile[int32](cores[0], lnc.SBUF, 1, 4)
	expect.NoError(t, err)
	row := tiles[0].Row(0)
	closePair(t, pair)
	expect.Error(t, lnc.DMACopy(cores[0], dst, tiles[0]), nil, "src", "Comm has closed")
	expect.Error(t, lnc.Free(cores[0], tiles[0]), os.ErrClosed)
	if engine.Gone(unsafe.Pointer(&row[0])) {
		t.Error("Free after Close kept the addresses")
	}
}

func TestMemoryOfRunKeepsItsContents(t *testing.T) {
	var kept []int32
	expect.NoError(t, weft.Run(t.Context(), 1, ranktest.Watchdog, func(_ context.Context, c *weft.Comm) error {
		kept = allocOnes(t, c, 1<<12)
		return weft.Free(c, kept)
	}))
	beginSum(t, joinPair(t), kept)()
}

func mapped(s []int32) bool {
	return unix.Msync(unsafe.Slice((*byte)(unsafe.Pointer(&s[0])), 4*len(s)), unix.MS_ASYNC) == nil
}

func TestCloseKeepsOnlyUnfreedAddresses(t *testing.T) {
	const n = 1 << 16
	for range 5 { // the runtime may map something of its own into a gap
		pair := joinPair(t)
		before, unfreed, after := allocOnes(t, pair[0], n), allocOnes(t, pair[0], n), allocOnes(t, pair[0], n)
		expect.NoError(t, errors.Join(weft.Free(pair[0], before), weft.Free(pair[0], after), pair[0].Close()))
		keptFreed := mapped(before) || mapped(after)
		expect.Error(t, weft.Free(pair[0], unfreed[1:]), os.ErrClosed)
		unfreed[0], unfreed[n-1] = 1, 1
		expect.Error(t, weft.Free(pair[0], unfreed), os.ErrClosed)
		if !keptFreed && !mapped(unfreed) && !engine.Gone(unsafe.Pointer(&unfreed[0])) {
			return
		}
	}
	t.Error("freed memory kept its addresses")
}

func TestFreeThroughAClosedChild(t *testing.T) {
	parents := joinPair(t)
	before := sharedPages(t)
	children := splitPair(t, parents)
	buf := allocOnes(t, children[0], 1<<20)
	var cores [2]*lnc.Core
	var tiles [2]lnc.Tile[int32]
	expect.NoError(t, onBoth(func(rank int) (err error) {
		if cores[rank], err = lnc.Attach(children[rank], lnc.Options{}); err == nil {
			tiles[rank], err = lnc.NewTile[int32](cores[rank], lnc.SharedHBM, 1, 1<<20)
		}
		return err
	}))
	closePair(t, children)
	expect.Error(t, weft.Free(children[0], buf), os.ErrClosed)
	for rank, core := range cores {
		expect.Error(t, lnc.Free(core, tiles[rank]), os.ErrClosed)
	}
	if kept := sharedPages(t) - before; kept > 1<<20 {
		t.Errorf("%d KiB were kept", kept>>10)
	}
}

// The Free comes as soon as Close has ended the call, and so mostly before that Close is over.
func TestFreeThatRacesWithClose(t *testing.T) {
	for range 20 {
		c := joinPair(t)[0]
		buf, freed := allocOnes(t, c, 1024), make(chan error)
		go func() { freed <- errors.Join(c.Barrier(t.Context()), weft.Free(c, buf)) }()
		expect.NoError(t, ranktest.UntilWaited(c, 0))
		expect.NoError(t, c.Close())
		expect.Error(t, <-freed, os.ErrClosed)
		if engine.Gone(unsafe.Pointer(&buf[0])) {
			t.Fatal("the freed memory keeps its addresses")
		}
	}
}

func TestATileThatOnlyOneCoreMadeIsReleased(t *testing.T) {
	world := joinPair(t)
	before := sharedPages(t)
	for _, leavesFirst := range []bool{false, true} {
		pair := splitPair(t, world)
		if leavesFirst {
			expect.NoError(t, pair[1].Close())
		}
		core, err := lnc.Attach(pair[0], lnc.Options{})
		expect.NoError(t, err)
		tile, err := lnc.NewTile[int32](core, lnc.SharedHBM, 1, 1<<20)
		expect.NoError(t, err)
		expect.NoError(t, lnc.Free(core, tile))
		closePair(t, pair)
	}
	if kept := sharedPages(t) - before; kept > 1<<20 {
		t.Errorf("%d KiB were kept", kept>>10)
	}
}
