package plan

import (
	"os"
	"slices"
	"strings"
	"testing"
	"unsafe"

	"github.com/weftfabric/weft/internal/kernel"
	"github.com/weftfabric/weft/internal/testutil/expect"
)

func TestEveryKindHasARow(t *testing.T) {
	for kind, row := range kinds {
		if row.name == "" {
			t.Errorf("kind %d has no traits", kind)
		}
	}
}

func TestTheManualDescribesEveryAlgorithm(t *testing.T) {
	page, err := os.ReadFile("../../docs/architecture.md")
	expect.NoError(t, err)
	for a := None + 1; a < NumAlgorithms; a++ {
		if !strings.Contains(string(page), "\n| `"+a.String()+"` |") {
			t.Errorf("docs/architecture.md has no row for algorithm %d, %q", a, a)
		}
	}
}

func allOffers() (offers []Offer) {
	for a := Pairwise + 1; a < NumAlgorithms; a++ {
		offers = append(offers, Offer{Algorithm: a})
	}
	return offers
}

func TestANewKindTakesOnlyWhatWorksFromItsTraits(t *testing.T) {
	const added = Kind(NumKinds)
	for _, size := range []int{2, 3} {
		c := Cache{Group: &Group{Size: size, Offers: allOffers()}}
		p, err := c.FindCall(&Call{Kind: added, Src: Buffer{Len: 4}, Dst: Buffer{Len: 4}})
		expect.NoError(t, err)
		if p.Algorithms != [...]Algorithm{Pairwise, Pairwise, Pairwise, Pairwise, Pairwise} {
			t.Errorf("among %d ranks it takes %v", size, p.Algorithms)
		}
	}
}

func TestTheFirstOfferThatSuitsIsChosen(t *testing.T) {
	offers := []Offer{
		{Algorithm: Inline, Fits: func(p *Plan) bool { return p.SendBytes <= 8 }},
		{Algorithm: DirectLend, When: When(SameCPU), Most: 100},
		{Algorithm: DirectPull, When: When(Near, SameCPU), Least: 100},
		{Algorithm: Ring},
	}
	for _, test := range []struct {
		bytes  int
		forced Algorithm
		want   [NumConditions]Algorithm
	}{
		{8, None, [...]Algorithm{Inline, Inline, Inline, Inline, Inline}},
		{99, None, [...]Algorithm{Near: Ring, Far: Ring, SameCPU: DirectLend, NoRing: Ring, Unreachable: Ring}},
		{100, None, [...]Algorithm{Near: DirectPull, Far: Ring, SameCPU: DirectLend, NoRing: Ring, Unreachable: Ring}},
		{101, None, [...]Algorithm{Near: DirectPull, Far: Ring, SameCPU: DirectPull, NoRing: Ring, Unreachable: Ring}},
		{9, DirectPull, [...]Algorithm{DirectPull, DirectPull, DirectPull, DirectPull, DirectPull}},
		{9, Inline, [...]Algorithm{Near: Ring, Far: Ring, SameCPU: DirectLend, NoRing: Ring, Unreachable: Ring}},
	} {
		c, buffer := Cache{Group: &Group{Size: 2, Offers: offers, Forced: test.forced}}, Buffer{Len: test.bytes}
		p, err := c.FindCall(&Call{Kind: SendRecv, Type: kernel.Uint8, To: 1, From: 1, Src: buffer, Dst: buffer})
		expect.NoError(t, err)
		if p.Algorithms != test.want {
			t.Errorf("%d bytes, forced to %v: got %v, want %v", test.bytes, test.forced, p.Algorithms, test.want)
		}
	}
}

func TestOverlapsAllowsOnlyThePlaceThatTheCallDoes(t *testing.T) {
	const nowhere = 100
	var memory [64]int32
	for _, test := range []struct {
		kind                    Kind
		srcLen, dstLen, inPlace int
	}{{AllReduce, 4, 4, 0}, {AllGather, 2, 6, 2}, {ReduceScatter, 6, 2, -2}, {SendRecv, 3, 3, 0}, {SendRecv, 2, 5, nowhere}, {SendRecv, 0, 5, nowhere}} {
		c := Cache{Group: &Group{Rank: 1, Size: 3, Offers: allOffers()}}
		p, err := c.FindCall(&Call{Kind: test.kind, Type: kernel.Int32, Src: Buffer{Len: test.srcLen}, Dst: Buffer{Len: test.dstLen}})
		expect.NoError(t, err)
		for at := -10; at <= 10; at++ {
			want := test.srcLen > 0 && at < test.dstLen && -at < test.srcLen && at != test.inPlace
			if got := p.Overlaps(unsafe.Pointer(&memory[32+at]), unsafe.Pointer(&memory[32])); got != want {
				t.Errorf("%+v, with src %d elements into dst: got %t", test, at, got)
			}
		}
	}
}

func TestCallsThatDifferInAnythingHaveDifferentPlans(t *testing.T) {
	var received [2]int
	changes := []func(*Call){
		func(*Call) {},
		func(c *Call) { c.Kind = SendRecv },
		func(c *Call) { c.Type = kernel.Int64 },
		func(c *Call) { c.Op = kernel.Max },
		func(c *Call) { c.To = 2 },
		func(c *Call) { c.From = 2 },
		func(c *Call) { c.Kind, c.Src.Len, c.Dst.Len = SendRecv, 5, 3 },
		func(c *Call) { c.Label = &Label{} },
		func(c *Call) { c.Label = &Label{7: 1} },
		func(c *Call) { c.As = &Head{} },
		func(c *Call) { c.As = &Head{Recv: 1} },
		func(c *Call) { c.Received = &received[0] },
		func(c *Call) { c.Received = &received[1] },
		func(c *Call) { c.Src.Strides = &Strides{Axes: 1} },
		func(c *Call) { c.Src.Strides = &Strides{Axes: 2} },
		func(c *Call) { c.Dst.Strides = &Strides{Axes: 1} },
		func(c *Call) { c.Dst.Strides = &Strides{Axes: 2} },
	}
	c := Cache{Group: &Group{Size: 3, Offers: allOffers()}}
	for pass := range 2 {
		for i, change := range changes {
			call := Call{Kind: SendRecvReduce, To: 1, From: 1, Src: Buffer{Len: 4}, Dst: Buffer{Len: 4}}
			change(&call)
			p, err := c.FindCall(&call)
			if expect.NoError(t, err); p.Serial != uint64(i+1) {
				t.Errorf("pass %d: call %d has plan %d", pass, i+1, p.Serial)
			}
			if call.Src.Strides != nil {
				*call.Src.Strides = Strides{} // as lnc does before its next call
			}
		}
	}
}

func TestAFullCacheReplacesItsOldestPlanWithoutAllocating(t *testing.T) {
	c, n := Cache{Group: &Group{Size: 3, Offers: allOffers()}}, 0
	serialOf := func(n int) uint64 {
		p, err := c.FindCall(&Call{Kind: AllReduce, Src: Buffer{Len: n}, Dst: Buffer{Len: n}})
		if err != nil || p.BlockLen != n {
			t.Fatalf("for %d elements: %v, %v", n, p, err)
		}
		return p.Serial
	}
	next := func() {
		for range CacheSize + 1 {
			n++
			serialOf(n)
		}
	}
	if allocations := testing.AllocsPerRun(10, next); allocations != 0 {
		t.Errorf("%v allocations", allocations)
	}
	_, err := c.FindCall(&Call{Kind: AllReduce, Src: Buffer{Len: 1}})
	expect.Error(t, err, nil, "must be equal")
	for kept := n - CacheSize + 1; kept <= n; kept++ {
		if serial := serialOf(kept); serial != uint64(kept) {
			t.Errorf("plan %d of %d was made again", kept, n)
		}
	}
	if serial := serialOf(n - CacheSize); serial <= uint64(n) {
		t.Errorf("more than %d plans are kept", CacheSize)
	}
}

type counter int

func (c *counter) Moved() { *c++ }

func TestCopyFromOverlapping(t *testing.T) {
	const n = 2*progressBytes/4 + 3
	for _, shift := range []int{-n, -5, 5, n} {
		memory, moves := make([]int32, 3*n), counter(0)
		for i := range memory {
			memory[i] = int32(i)
		}
		want := slices.Clone(memory)
		copy(want[n+shift:], memory[n:2*n])
		Slice(memory[n+shift:]).CopyFrom(Slice(memory[n:2*n]), 4, &moves)
		if !slices.Equal(memory, want) || moves != 2 {
			t.Errorf("shifted by %d: right %t, in %d moves", shift, slices.Equal(memory, want), moves)
		}
	}
}
