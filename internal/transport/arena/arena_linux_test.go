package arena

import (
	"errors"
	"math"
	"os"
	"strings"
	"testing"
	"unsafe"

	"golang.org/x/sys/unix"
	"pgregory.net/rapid"

	"github.com/weftfabric/weft/internal/fault"
	"github.com/weftfabric/weft/internal/testutil/expect"
)

const mib = 1 << 20

func testArena(t *testing.T) *Arena {
	a, err := Create(2)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = a.Close() })
	return a
}

func TestAddressesFromPeersAreBoundsChecked(t *testing.T) {
	a := testArena(t)
	const first = 1 << firstExtentShift
	for _, bad := range []struct {
		address uint64
		bytes   int
	}{{0, 1}, {first - 1, 1}, {first, first + 1}, {2*first - 1, 2}, {2<<spanShift + first, 1}, {math.MaxUint64, 1}, {first, -1}} {
		if _, err := a.Resolve(bad.address, bad.bytes); !errors.Is(err, fault.ErrCorrupt) {
			t.Errorf("%d bytes at %#x: %v", bad.bytes, bad.address, err)
		}
	}
	if _, err := a.Resolve(2*first-1, 1); err != nil {
		t.Errorf("the last byte of an extent: %v", err)
	}
}

func TestArenaHandsOutDistinctZeroedMemory(t *testing.T) {
	a := testArena(t)
	rapid.Check(t, func(t *rapid.T) {
		var regions [][]byte
		for _, size := range rapid.SliceOfN(rapid.IntRange(-50_000, 100_000), 1, 20).Draw(t, "sizes") {
			if size > 0 {
				p, err := a.Alloc(size)
				if err != nil {
					t.Fatal(err)
				}
				s := unsafe.Slice((*byte)(p), size)
				if strings.Trim(string(s), "\x00") != "" || a.Address(p, size) == 0 {
					t.Fatal("the memory is in use, or out of peers' reach")
				}
				copy(s, strings.Repeat("x", size))
				regions = append(regions, s)
			} else if len(regions) > 0 {
				i := -size % len(regions)
				_ = a.Free(unsafe.Pointer(&regions[i][0]))
				regions = append(regions[:i], regions[i+1:]...)
			}
		}
		for _, s := range regions {
			if strings.Trim(string(s), "x") != "" || a.Free(unsafe.Pointer(&s[0])) != nil {
				t.Fatal("memory changed while it was held")
			}
		}
		if len(a.free) > 1 {
			t.Fatalf("free memory is in %d pieces", len(a.free))
		}
	})
}

func fileBlocks(t *testing.T, fd int) int64 {
	t.Helper()
	var stat unix.Stat_t
	expect.NoError(t, unix.Fstat(fd, &stat))
	return stat.Blocks
}

func TestCloseGivesBackUnfreedPagesWhilePeersKeepTheFile(t *testing.T) {
	a, err := Create(2)
	expect.NoError(t, err)
	peer, err := unix.Dup(a.File())
	expect.NoError(t, err)
	defer unix.Close(peer)
	_, err = a.Alloc(mib)
	expect.NoError(t, err)
	before := fileBlocks(t, peer)
	expect.NoError(t, a.Close())
	if after := fileBlocks(t, peer); before < mib/512 || after != 0 {
		t.Errorf("the file's %d blocks became %d", before, after)
	}
}

func TestManyUnfreedAllocationsDoNotUseUpTheMappings(t *testing.T) {
	mappings := func() int {
		maps, err := os.ReadFile("/proc/self/maps")
		expect.NoError(t, err)
		return strings.Count(string(maps), "\n")
	}
	a, err := Create(1)
	expect.NoError(t, err)
	a.maxUnfreed = 100
	all := make([]unsafe.Pointer, 1000)
	for i := range all {
		all[i], err = a.Alloc(1)
		expect.NoError(t, err)
	}
	for i := 0; i < len(all); i += 2 {
		expect.NoError(t, a.Free(all[i]))
	}
	before := mappings()
	expect.NoError(t, a.Close())
	if after := mappings(); after > before+a.maxUnfreed {
		t.Errorf("%d mappings became %d", before, after)
	}
}

func TestBlockIsReclaimedWhenItsLastHolderDropsIt(t *testing.T) {
	a := testArena(t)
	first, _ := a.NewBlock(mib, 2)
	a.DropBlock(first, mib)
	if second, _ := a.NewBlock(mib, 1); second == first {
		t.Fatal("a block was reused while it had a holder")
	}
	a.DropBlock(first, mib)
	if third, _ := a.NewBlock(mib, 1); third != first {
		t.Errorf("the block at %#x was not reused: got %#x", first, third)
	}
}
