package message

import (
	"math/bits"
	"sync"
	"unsafe"
)

// HeapChunk is the longest payload of a HeapBuffer.
const HeapChunk = 64 << 10

// heapBuffers has a pool for each power of two.
var heapBuffers [17]sync.Pool

// HeapBuffer is [Wire.Buffer] on the Go heap.
func HeapBuffer(bytes int) Buffer {
	class := bits.Len(uint(bytes - 1))
	p, ok := heapBuffers[class].Get().(*byte)
	if !ok {
		p = &make([]byte, 1<<class)[0]
	}
	return Buffer{unsafe.Pointer(p), uint64(class)}
}

// ReleaseHeapBuffer is [Wire.Release] for a HeapBuffer.
func ReleaseHeapBuffer(b Buffer) { heapBuffers[b.ID].Put((*byte)(b.Ptr)) }

// Arrivals is the receiving side of a Wire whose frames other goroutines bring, in HeapBuffers. The zero value is empty.
type Arrivals struct {
	mu      sync.Mutex
	queues  map[int]*arrivalQueue
	senders []int
	closed  bool
}

type arrivalQueue struct {
	frames []arrival // those that wait are frames[next:]
	next   int
	added  uint64
}

type arrival struct {
	frame  Frame
	buffer Buffer
}

// Add takes over a frame's buffer, if it has one.
func (a *Arrivals) Add(from int, f *Frame, b Buffer) {
	a.mu.Lock()
	defer a.mu.Unlock()
	if a.closed {
		return
	}
	q := a.queues[from]
	if q == nil {
		if a.queues == nil {
			a.queues = map[int]*arrivalQueue{}
		}
		q = &arrivalQueue{}
		a.queues[from], a.senders = q, append(a.senders, from)
	}
	if q.next > len(q.frames)/2 {
		n := copy(q.frames, q.frames[q.next:])
		clear(q.frames[n:])
		q.frames, q.next = q.frames[:n], 0
	}
	q.frames = append(q.frames, arrival{*f, b})
	q.added++
}

// Added counts the frames that have ever come from a rank.
func (a *Arrivals) Added(from int) uint64 {
	a.mu.Lock()
	defer a.mu.Unlock()
	if q := a.queues[from]; q != nil {
		return q.added
	}
	return 0
}

// Peek is [Wire.Peek].
func (a *Arrivals) Peek(from int, f *Frame) bool {
	a.mu.Lock()
	defer a.mu.Unlock()
	q := a.queues[from]
	if q == nil || q.next == len(q.frames) {
		return false
	}
	*f = q.frames[q.next].frame
	return true
}

// Take is [Wire.Take].
func (a *Arrivals) Take(from int, _ *Frame) (b Buffer, _ error) {
	a.mu.Lock()
	defer a.mu.Unlock()
	q := a.queues[from]
	b, q.frames[q.next].buffer = q.frames[q.next].buffer, Buffer{}
	q.next++
	return b, nil
}

// Senders is [Wire.Senders].
func (a *Arrivals) Senders() []int {
	a.mu.Lock()
	defer a.mu.Unlock()
	return a.senders
}

// Close drops all frames, and those that come later.
func (a *Arrivals) Close() {
	a.mu.Lock()
	defer a.mu.Unlock()
	a.queues, a.senders, a.closed = nil, nil, true
}
