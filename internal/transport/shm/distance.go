package shm

import (
	"bytes"
	"slices"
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

// saysFar goes by the quickest streaming store, since other traffic to memory often doubles their time.
func (t *timings) saysFar(cached time.Duration) bool { return 3*cached > 4*slices.Min(t.streamed[:]) }

// recent is the last three timings, of which an interrupt may spoil one.
type recent [3]time.Duration

func (t *recent) add(d time.Duration) { t[0], t[1], t[2] = d, t[0], t[1] }

func (t *recent) median() time.Duration { return max(min(t[0], t[1]), min(max(t[0], t[1]), t[2])) }

const (
	firstTimings    = 9  // fill both records; so many probes come on consecutive calls
	timedChunkEvery = 13 // a prime, so that it is not always the same part of the ring
)

// probeSource is filled, since pages that were never written are all the kernel's one page of zeros.
// Those evict each other from L1, which made near cores look far.
var probeSource = bytes.Repeat([]byte{1}, 16*kib)

func (r *ring) probeBuffer(rank int) unsafe.Pointer {
	if r.grown != nil {
		return unsafe.Add(r.grown[rank], r.tuning.grownBytes)
	}
	return unsafe.Add(r.channel(rank), r.tuning.ringBytes+2*r.tuning.stagingBytes)
}

func (r *ring) probeDue(bytes int) bool {
	return r.credit <= 0 && bytes >= r.tuning.farFrom && r.tuning.probeBytes > 0 && !r.small()
}

func (r *ring) countTraffic(bytes int) {
	r.traffic += int64(bytes)
	r.credit = max(r.credit-bytes, 0)
}

func (r *ring) probe() {
	buffer, source := r.probeBuffer(r.rank), unsafe.Pointer(&probeSource[0])
	r.sink = load(source, r.tuning.probeBytes) + load(buffer, r.tuning.probeBytes) // so that only the stores are timed
	r.timeStore(&r.probes, buffer, source, r.tuning.probeBytes)
	if r.probes.count < firstTimings {
		return
	}
	r.far, r.credit = r.probes.saysFar(r.probes.cached.median()), r.tuning.probeEvery
	if r.probes.saysFar(r.probes.cached[0]) != r.far {
		r.credit /= 16 // the cores may have moved
	}
	if r.machine.Tiny {
		r.far = r.probes.count&16 != 0
	}
}

// timesChunks reports whether a message laps the ring often enough to be its own probe.
// That is the better measure then, since memory is as busy as it will be for the rest.
func (r *ring) timesChunks(bytes int) bool {
	return bytes >= 4*r.tuning.fullRing() && r.tuning.probeBytes > 0
}

// storeTimed is store for a whole chunk of such a message, after the first lap.
func (r *ring) storeTimed(at uint64, src unsafe.Pointer) {
	r.timeStore(&r.chunks, r.pointer(r.rank, at), src, r.tuning.chunkBytes)
	if r.chunks.count >= firstTimings {
		r.far = r.chunks.saysFar(r.chunks.cached.median())
	}
}

func (r *ring) timeStore(t *timings, dst, src unsafe.Pointer, bytes int) {
	t.count++
	start := now()
	if t.count%3 == 0 { // less often, since it depends less on the distance
		kernel.CopyStream(dst, src, bytes)
		t.streamed.add(now() - start)
	} else {
		kernel.Copy(dst, src, bytes)
		r.me.touching.Store(0) // waits for the stores, as the streaming kernel's fence does
		t.cached.add(now() - start)
	}
}

// readProbe brings a sender's probe buffer into this core's cache.
func (r *ring) readProbe(rank int) {
	r.sink = load(r.probeBuffer(rank), r.tuning.probeBytes)
}

// load reads each cache line once.
func load(p unsafe.Pointer, bytes int) (sum byte) {
	for at := 0; at < bytes; at += lineBytes {
		sum += *(*byte)(unsafe.Add(p, at))
	}
	return sum
}
