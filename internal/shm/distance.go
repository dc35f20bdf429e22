package shm

import (
	"time"
	"unsafe"

	"github.com/weftfabric/weft/internal/kernel"
)

// Two cores that share no cache are far: to overwrite a line that the other has read then costs two to
// five times what a streaming store to memory does, and between near cores no more. A host may move
// virtual CPUs at any time, so a sender keeps measuring: every few megabytes it times one kind of store
// on a probe buffer, which its receiver has just read. Only speed depends on the answer.

type distance struct {
	far              bool
	credit           int // bytes to send before the next probe
	probes           uint
	cached, streamed recent
	sink             byte
}

// recent is the last three timings, of which an interrupt may spoil one.
type recent [3]time.Duration

func (r *recent) add(d time.Duration) { r[0], r[1], r[2] = d, r[0], r[1] }

func (r *recent) median() time.Duration { return max(min(r[0], r[1]), min(max(r[0], r[1]), r[2])) }

// firstProbes come on consecutive calls, to fill both records.
const firstProbes = 9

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
	d.probes++
	d.sink = load(source, g.tuning.probeBytes) + load(buffer, g.tuning.probeBytes) // so that only the stores are timed
	start := now()
	if d.probes%3 == 0 { // less often, since it depends less on the distance
		kernel.CopyStream(buffer, source, g.tuning.probeBytes)
		d.streamed.add(now() - start)
	} else {
		kernel.Copy(buffer, source, g.tuning.probeBytes)
		g.me.touching.Store(0) // waits for the stores, as the streaming kernel's fence does
		d.cached.add(now() - start)
	}
	if d.probes >= firstProbes {
		d.credit = g.tuning.probeEvery
		d.far = 2*d.cached.median() > 3*d.streamed.median()
	}
	if g.machine.Tiny {
		d.far = d.probes&16 != 0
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
