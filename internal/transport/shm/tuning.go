package shm

import (
	"math"
	"math/bits"
	"time"

	"github.com/klauspost/cpuid/v2"

	"github.com/weftfabric/weft/internal/message"
	"github.com/weftfabric/weft/internal/transport/rendezvous"
	"github.com/weftfabric/weft/internal/wait"
)

// The most ranks in one group.
const (
	MaxGoroutines = 2048
	MaxProcesses  = rendezvous.MaxRanks
)

// Options are one rank's settings.
type Options struct {
	Timeout time.Duration // as weft.Options.Timeout
	Dir     string        // as weft.Options.Dir
	Closed  func()        // if not nil, is called when the last Comm of a successful Join has closed

	// Tune, if not nil, changes the tuning of each group, whose size it is given. All ranks must pass the same.
	Tune func(t *Tuning, size int)
}

// machine is what all ranks of a world size their channels from. Rank 0 decides it.
type machine struct {
	Ranks, CPUs int
	Quota       float64 // how many CPUs' worth of time the ranks may use; zero for no limit
	L2, L3      int

	adjust func(t *Tuning, size int) // this rank's Options.Tune
}

func thisMachine(ranks, cpus int, opts Options) machine {
	return machine{Ranks: ranks, CPUs: cpus, L2: cpuid.CPU.Cache.L2, L3: cpuid.CPU.Cache.L3, adjust: opts.Tune}
}

func (m machine) oversubscribed() bool { return m.Ranks > m.CPUs }

// rationed reports whether the time that a rank spends waiting is taken from ranks that have work.
func (m machine) rationed() bool { return m.Quota > 0 && m.Quota < float64(min(m.Ranks, m.CPUs)) }

// Tuning is a group's buffer sizes, and the thresholds in its offers. All are in bytes.
type Tuning struct {
	RingBytes, ChunkBytes int // powers of two; a ring holds at least four chunks
	SmallRingBytes        int // what a goroutine starts with, until it needs the full ring; zero for a process
	BounceBytes           int // of the largest bounce buffer: a power of two, and at most a quarter of a ring
	FineBytes, FineUpTo   int // the chunk of a one-way message up to that size
	StagingBytes          int // each of a rank's two staging buffers
	ResultBytes           int // the largest reduction that goes inline at the counter; at most StagingBytes
	OutboxBytes           int // each of a rank's two outboxes, which in a group of two are its staging buffers

	Messages MessageTuning

	OwnCPUs   bool         // each rank has one
	Scheduler wait.Sampler // how a waiting rank counts goroutines; nil asks the runtime

	ProbeBytes, ProbeEvery int // how distance is measured; it is not if the probe is empty
	// IsFar judges by the times of the probe's two kinds of store.
	IsFar func(cached, streamed time.Duration) bool

	LendUpTo    int // up to here, one goroutine may do the work of two
	FarFrom     int // from here up, a chunk for a far reader is streamed
	Chunked     int // from here up, near partners pass their bounce buffers back and forth
	Halves      int // from here up, near partners with reachable buffers each reduce half
	Pull        int // and a near receiver reads a reachable source
	GroupDirect int // and a collective works in place
	Alone       int // up to this many bytes over all ranks, the last to arrive does all the work
	Stream      int // above this, a result would only push its inputs out of the caches
	DirectChunk int // work between two looks at whether the group has failed
}

// MessageTuning is the sizes of Send and Recv. All but the budget are powers of two.
type MessageTuning struct {
	Chunk  int // the largest buffer
	Page   int // of frames
	Kept   int // of each size of buffer, for a receiver's own sends
	Budget int
}

const (
	kib = 1 << 10
	mib = 1 << 20
)

func (m machine) tune(size int, sameHeap bool) Tuning {
	l2, l3 := cacheSize(m.L2, mib, 2*mib), cacheSize(m.L3, 32*mib, 64*mib)
	t := Tuning{
		OwnCPUs: !m.oversubscribed(),
		// A line that has left the reader's L2 by the time it is rewritten needs no invalidating there.
		// A larger ring would only leave L3.
		RingBytes:    min(max(2*l2, mib), 128*mib/m.Ranks),
		StagingBytes: 512 * kib,
		ResultBytes:  8 * kib,
		OutboxBytes:  min(64*kib, floorPowerOfTwo(4*mib/m.Ranks)),
		ProbeBytes:   16 * kib,
		ProbeEvery:   4 * mib,
		IsFar:        func(cached, streamed time.Duration) bool { return 3*cached > 4*streamed },
		LendUpTo:     128 * kib,
		FarFrom:      2 * kib,
		Chunked:      max(l2/4, 128*kib) + 1,
		Halves:       l2 / 2,
		Pull:         2 * l2,
		GroupDirect:  16 * kib,
		Alone:        8 * kib,
		Stream:       l3 / 4,
		DirectChunk:  32 * kib,
		Messages: MessageTuning{
			Chunk: message.HeapChunk, Page: min(4*kib, floorPowerOfTwo(max(512*kib/size, 256))), Kept: floorPowerOfTwo(min(l2, 16*mib/m.Ranks)), Budget: message.Budget,
		},
	}
	if m.oversubscribed() {
		// Ranks that share a CPU share its cache, and every extra barrier costs each a context switch.
		perCPU := ceilDiv(m.Ranks, max(m.CPUs, 1))
		t.RingBytes = max(t.RingBytes/perCPU, 16*kib)
		t.StagingBytes = max(t.StagingBytes/perCPU, 128*kib)
		t.ResultBytes = 16 * kib
		t.Halves = min(t.Halves, t.RingBytes/2)
		t.Pull, t.ProbeBytes = t.Halves, 0
		t.Alone, t.Chunked = 256*kib, math.MaxInt
	}
	t.RingBytes, t.StagingBytes = floorPowerOfTwo(t.RingBytes), floorPowerOfTwo(t.StagingBytes)
	t.ChunkBytes, t.BounceBytes = min(128*kib, t.RingBytes/4), floorPowerOfTwo(min(l2/2, t.RingBytes/4, 16*mib/m.Ranks))
	t.FineBytes, t.FineUpTo = min(16*kib, t.ChunkBytes), mib
	if m.oversubscribed() {
		t.FineBytes = t.ChunkBytes
	}
	if sameHeap {
		// Collectives reach every buffer, and stage only what AllToAll transposes in place.
		t.SmallRingBytes, t.StagingBytes, t.ResultBytes, t.GroupDirect = 2*kib, 4*kib, 0, 0
	}
	if m.adjust != nil {
		m.adjust(&t, size)
	}
	if size <= 2 {
		t.StagingBytes, t.ResultBytes, t.OutboxBytes = 0, 0, 2*t.OutboxBytes
	}
	if size == 1 {
		t.RingBytes, t.SmallRingBytes, t.ProbeBytes, t.BounceBytes, t.OutboxBytes = 0, 0, 0, 0, 0
	}
	return t
}

// fullBytes is the size of a full ring with the probe and the bounce buffers that follow it.
func (t *Tuning) fullBytes() int { return t.RingBytes + t.ProbeBytes + 2*t.BounceBytes }

func (t *Tuning) goesFine(bytes int) bool { return bytes > t.FineBytes && bytes <= t.FineUpTo }

// cacheSize distrusts what virtual machines and other architectures report.
func cacheSize(reported, typical, most int) int {
	if reported < 128*kib {
		return typical
	}
	return min(reported, most)
}

func floorPowerOfTwo(n int) int { return 1 << (bits.Len(uint(n)) - 1) }
