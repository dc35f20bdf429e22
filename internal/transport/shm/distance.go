package shm

import (
	"bytes"
	"slices"
	"time"
	"unsafe"

	"github.com/weftfabric/weft/internal/kernel"
	"github.com/weftfabric/weft/internal/wait"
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

func (t *recent) add(d time.Duration) { t[0], t[1], t[2] = d, t[0], t[1] }

func (t *recent) median() time.Duration { return max(min(t[0], t[1]), min(max(t[0], t[1]), t[2])) }

// firstProbes come on consecutive calls, to fill both records.
const firstProbes = 9

// probeSource is filled, since pages that were never written are all the kernel's one page of zeros.
// Those evict each other from L1, which made near cores look far.
var probeSource = bytes.Repeat([]byte{1}, 16*kib)

func (r *ring) probeBuffer(rank int) unsafe.Pointer {
	return unsafe.Add(r.full(rank), r.tuning.RingBytes)
}

func (r *ring) probeDue(bytes int) bool {
	return r.credit <= 0 && bytes >= r.tuning.FarFrom && r.tuning.ProbeBytes > 0 && !r.small()
}

// countTraffic probes less for messages that do not depend on the answer, but keeps it fresh for others.
func (r *ring) countTraffic(sent int, bounces bool) {
	if r.traffic += int64(sent); bounces {
		sent /= 4
	}
	r.credit = max(r.credit-sent, 0)
}

func (r *ring) probe() {
	buffer, source, bytes := r.probeBuffer(r.rank), unsafe.Pointer(&probeSource[0]), r.tuning.ProbeBytes
	r.sink = load(source, bytes) + load(buffer, bytes) // so that only the stores are timed
	r.probes++
	start := wait.Clock()
	if r.probes%3 == 0 { // less often, since it depends less on the distance
		kernel.CopyStream(buffer, source, bytes)
		r.streamed.add(wait.Clock() - start)
	} else {
		kernel.Copy(buffer, source, bytes)
		r.me.touching.Store(0) // waits for the stores, as the streaming kernel's fence does
		r.cached.add(wait.Clock() - start)
	}
	if r.probes < firstProbes {
		return
	}
	streamed := slices.Min(r.streamed[:]) // other traffic to memory often doubles their time
	r.far, r.credit = r.tuning.IsFar(r.cached.median(), streamed), r.tuning.ProbeEvery
	if r.tuning.IsFar(r.cached[0], streamed) != r.far {
		r.credit /= 16 // the cores may have moved
	}
}

// readProbe brings a sender's probe buffer into this core's cache.
func (r *ring) readProbe(rank int) {
	r.sink = load(r.probeBuffer(rank), r.tuning.ProbeBytes)
}

// load reads each cache line once.
func load(p unsafe.Pointer, bytes int) (sum byte) {
	for at := 0; at < bytes; at += lineBytes {
		sum += *(*byte)(unsafe.Add(p, at))
	}
	return sum
}
