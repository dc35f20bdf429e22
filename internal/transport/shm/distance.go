package shm

import (
	"time"
	"unsafe"

	"github.com/weftfabric/weft/internal/kernel"
)

// Two cores that share no cache are far: to overwrite a line that the other has read then costs two to
// five times what a streaming store to memory does, and between near cores no more. A host may move
// virtual CPUs at any time, so a sender keeps measuring: every few megabytes it times one kind of store
// on a probe buffer, which its receiver has just read, or on a long message's own chunks.
// Only speed depends on the answer.

type distance struct {
	far            bool
	credit         int // bytes to send before the next probe
	probes, chunks timings
	sink           byte
}

type timings struct {
	count            uint
	cached, streamed recent
}

func (t *timings) saysFar(cached time.Duration) bool { return 2*cached > 3*t.streamed.median() }

// recent is the last three timings, of which an interrupt may spoil one.
type recent [3]time.Duration

func (r *recent) add(d time.Duration) { r[0], r[1], r[2] = d, r[0], r[1] }

func (r *recent) median() time.Duration { return max(min(r[0], r[1]), min(max(r[0], r[1]), r[2])) }

const (
	firstTimings    = 9  // fill both records; so many probes come on consecutive calls
	timedChunkEvery = 13 // a prime, so that it is not always the same part of the ring
)

var probeSource [16 * kib]byte

func (g *group) probeBuffer(rank int) unsafe.Pointer {
	return unsafe.Add(g.ring(rank), g.tuning.ringBytes+2*g.tuning.stageBytes)
}

func (g *group) probeDue(bytes int) bool {
	return g.exchange.distance.credit <= 0 && bytes >= g.tuning.farFrom && g.tuning.probeBytes > 0
}

func (g *group) countTraffic(bytes int) {
	d := &g.exchange.distance
	d.credit = max(d.credit-bytes, 0)
}

func (g *group) probe() {
	d := &g.exchange.distance
	buffer, source := g.probeBuffer(g.rank), unsafe.Pointer(&probeSource)
	d.sink = load(source, g.tuning.probeBytes) + load(buffer, g.tuning.probeBytes) // so that only the stores are timed
	if g.timeStore(&d.probes, buffer, source, g.tuning.probeBytes); d.probes.count < firstTimings {
		return
	}
	d.far, d.credit = d.probes.saysFar(d.probes.cached.median()), g.tuning.probeEvery
	if d.probes.saysFar(d.probes.cached[0]) != d.far {
		d.credit /= 16 // the cores may have moved
	}
	if g.machine.Tiny {
		d.far = d.probes.count&16 != 0
	}
}

// timesChunks reports whether a message laps the ring often enough to be its own probe.
// That is the better measure then, since memory is as busy as it will be for the rest.
func (g *group) timesChunks(bytes int) bool {
	return bytes >= 4*g.tuning.ringBytes && g.tuning.probeBytes > 0
}

// storeTimed is store for a whole chunk of such a message, after the first lap.
func (g *group) storeTimed(at uint64, src unsafe.Pointer) {
	d := &g.exchange.distance
	if g.timeStore(&d.chunks, g.inRing(g.rank, at), src, g.tuning.chunkBytes); d.chunks.count >= firstTimings {
		d.far = d.chunks.saysFar(d.chunks.cached.median())
	}
}

func (g *group) timeStore(t *timings, dst, src unsafe.Pointer, bytes int) {
	t.count++
	start := now()
	if t.count%3 == 0 { // less often, since it depends less on the distance
		kernel.CopyStream(dst, src, bytes)
		t.streamed.add(now() - start)
	} else {
		kernel.Copy(dst, src, bytes)
		g.me.touching.Store(0) // waits for the stores, as the streaming kernel's fence does
		t.cached.add(now() - start)
	}
}

// readProbe brings a sender's probe buffer into this core's cache.
func (g *group) readProbe(rank int) {
	g.exchange.distance.sink = load(g.probeBuffer(rank), g.tuning.probeBytes)
}

// load reads each cache line once.
func load(p unsafe.Pointer, bytes int) (sum byte) {
	for at := 0; at < bytes; at += lineBytes {
		sum += *(*byte)(unsafe.Add(p, at))
	}
	return sum
}
