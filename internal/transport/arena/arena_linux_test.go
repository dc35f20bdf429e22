package arena

import (
	"errors"
	"math"
	"strings"
	"testing"
	"unsafe"

	"pgregory.net/rapid"

	"github.com/weftfabric/weft/internal/engine"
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
		if _, err := a.Resolve(bad.address, bad.bytes); !errors.Is(err, engine.ErrCorrupt) {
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
		var held [][]byte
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
				held = append(held, s)
			} else if len(held) > 0 {
				i := -size % len(held)
				_ = a.Free(unsafe.Pointer(&held[i][0]))
				held = append(held[:i], held[i+1:]...)
			}
		}
		for _, s := range held {
			if strings.Trim(string(s), "x") != "" || a.Free(unsafe.Pointer(&s[0])) != nil {
				t.Fatal("memory changed while it was held")
			}
		}
		if len(a.free) > 1 {
			t.Fatalf("free memory is in %d pieces", len(a.free))
		}
	})
}

func TestMemoryIsNotReusedAfterAFailure(t *testing.T) {
	a := testArena(t)
	before, _ := a.Alloc(1)
	a.Poison()
	if err := a.Free(before); err != nil {
		t.Fatal(err)
	}
	if after, err := a.Alloc(1); err != nil || after == before {
		t.Errorf("Alloc gave %p after %p, and %v", after, before, err)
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
