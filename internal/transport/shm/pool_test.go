package shm

import (
	"math/rand/v2"
	"os"
	"slices"
	"testing"
	"unsafe"

	"github.com/weftfabric/weft/internal/message"
	"github.com/weftfabric/weft/internal/testutil/expect"
)

// mortal is a backend whose ranks a test kills.
type mortal struct {
	backend
	killed *uint64
}

func (m mortal) dead() uint64 { return *m.killed }

// traffic drives wires one step at a time. No rank notices that another has gone. Every word of a payload is its frame's ID.
type traffic struct {
	*testing.T
	wires  []*wire
	live   []int
	sent   map[[2]int][]uint64 // by sender and receiver: the IDs yet to be taken
	taken  map[int][]heldFrame // by receiver
	lastID uint64
}

type heldFrame struct {
	message.Frame
	message.Buffer
}

func (h *heldFrame) words() []uint64 { return unsafe.Slice((*uint64)(h.Ptr), h.Bytes/8) }

func (tr *traffic) send(from, to, bytes int) {
	b, err := tr.wires[from].Buffer(to, bytes)
	expect.NoError(tr, err)
	tr.lastID++
	h := heldFrame{message.Frame{Kind: message.First, Bytes: uint32(bytes), ID: tr.lastID}, b}
	copy(h.words(), slices.Repeat([]uint64{tr.lastID}, bytes/8))
	expect.NoError(tr, tr.wires[from].Put(to, &h.Frame, b))
	tr.sent[[2]int{from, to}] = append(tr.sent[[2]int{from, to}], tr.lastID)
}

func (tr *traffic) take(from, to int) (took bool) {
	var h heldFrame
	want := tr.sent[[2]int{from, to}]
	if took = tr.wires[to].Peek(from, &h.Frame); took != (len(want) > 0) || took && h.Frame.ID != want[0] {
		tr.Fatalf("rank %d has frame %d from rank %d, want %v", to, h.Frame.ID, from, want)
	}
	if took {
		var err error
		h.Buffer, err = tr.wires[to].Take(from, &h.Frame)
		expect.NoError(tr, err)
		tr.sent[[2]int{from, to}], tr.taken[to] = want[1:], append(tr.taken[to], h)
	}
	return took
}

func (tr *traffic) release(rank, i int) {
	h := tr.taken[rank][i]
	if slices.Min(h.words()) != h.Frame.ID || slices.Max(h.words()) != h.Frame.ID {
		tr.Fatalf("frame %d has become %v", h.Frame.ID, h.words())
	}
	tr.wires[rank].Release(0, h.Buffer)
	tr.taken[rank] = slices.Delete(tr.taken[rank], i, i+1)
}

func (tr *traffic) step(random *rand.Rand) {
	rank, peer := tr.live[random.IntN(len(tr.live))], random.IntN(len(tr.wires))
	switch choice := random.IntN(8); {
	case choice < 2:
		tr.send(rank, peer, 64<<random.IntN(3))
	case choice < 5:
		tr.take(peer, rank)
	case len(tr.taken[rank]) > 0:
		tr.release(rank, random.IntN(len(tr.taken[rank])))
	}
}

// Ranks go one by one amid traffic. No payload changes, and the last rank gets all its buffers back.
func TestOnlyTheBuffersOfLostRanksAreReclaimed(t *testing.T) {
	const size = 5
	for seed := range uint64(40) {
		random, killed := rand.New(rand.NewPCG(seed, 0)), new(uint64)
		tr := &traffic{T: t, live: firstRanks(size), sent: map[[2]int][]uint64{}, taken: map[int][]heldFrame{}}
		ranks := openEndpoints(t, size, Options{Tune: func(t *Tuning, _ int) { t.Messages = MessageTuning{Chunk: 256, Page: 256, Kept: 512} }})
		for _, e := range ranks {
			e.backend = mortal{e.backend, killed}
			tr.wires = append(tr.wires, e.NewWire().(*wire))
		}
		for ; len(tr.live) > 1; tr.live = tr.live[:len(tr.live)-1] {
			for range 1000 {
				tr.step(random)
			}
			if last := len(tr.live) - 1; random.IntN(2) == 0 {
				*killed |= 1 << last
			} else {
				ranks[last].DropMessages()
				ranks[last].header.departures.Add(1)
			}
		}
		for from := range size {
			for tr.take(from, 0) {
			}
		}
		for len(tr.taken[0]) > 0 {
			tr.release(0, 0)
		}
		for class := range classOf(256) + 1 {
			expectNoneLost(t, tr.wires[0], class)
		}
	}
}

// expectNoneLost takes buffers until the pool makes a new one. Each channel of a rank keeps one page.
func expectNoneLost(t *testing.T, w *wire, class int) {
	t.Helper()
	c, taken := &w.pool.classes[class], map[uint64]bool{}
	for _, end := range slices.Concat(w.in, w.out) {
		taken[uint64(end.page)] = true
	}
	made := c.made
	for c.reclaimAt = 0; len(c.made) == len(made); {
		b, err := w.pool.take(class)
		if expect.NoError(t, err); taken[b.ID] {
			t.Fatalf("buffer %#x is free, and in use", b.ID)
		}
		taken[b.ID] = true
	}
	missing := len(slices.DeleteFunc(slices.Clone(made), func(b message.Buffer) bool { return taken[b.ID] }))
	if missing > 0 {
		t.Errorf("%d of the %d buffers of class %d have not come back", missing, len(made), class)
	}
}

// The messages in a host's group are those of the larger group, whose Recv may still be reading one.
func TestAPartOfAGroupThatFailsDropsNoMessages(t *testing.T) {
	ranks := openEndpoints(t, 2, Options{})
	part, outer := ranks[0], ranks[1]
	part.comm.PartOf(outer.comm, firstRanks(2))
	for want, e := range []*endpoint{part, outer} {
		if _ = e.comm.Reject(os.ErrInvalid); e.me.dropped.Load() != uint32(want) {
			t.Errorf("rank %d has dropped %d, want %d", e.rank, e.me.dropped.Load(), want)
		}
	}
}

func TestOnePoolHasRoomForEveryBudget(t *testing.T) {
	if unsafe.Sizeof(0) < 8 {
		t.Skip("the address space is the limit")
	}
	last := segmentBytes(poolSegments - 1)
	if id := newBufferID(MaxGoroutines-1, poolSegments-1, 1, last-apartBytes); int64(last) < 2*message.Budget*MaxGoroutines ||
		id.offset() != int64(last-apartBytes) || id.segment() != poolSegments-1 || id.class() != 1 || id.owner() != MaxGoroutines-1 {
		t.Errorf("the last segment has %d bytes, and its last buffer is %#x", last, id)
	}
}
