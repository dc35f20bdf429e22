// Package message is Send and Recv, on every transport: matching, the budget, lost ranks and waiting.
// A transport supplies a [Wire], which carries frames in order from each rank to each other.
//
// A message is a First frame, and More frames until one is marked last. The receiver keeps frames, in the buffers that
// they came in, until a Recv copies them out, so only a message whose last frame has come is ever delivered.
// The chunks go from the message's end to its start. Programs work forwards, so the end is what the sender has in its cache,
// and the start is what the receiver will want in its own.
//
// The sender counts each message against its budget, and the receiver gives that back in Credit frames. A message that
// fits is sent at once. One that does not is announced, and follows when it does fit, or else a window at a time as the
// Recv that has matched it sends Grant frames. So it never holds up another message.
package message

import (
	"context"
	"time"
	"unsafe"

	"github.com/weftfabric/weft/internal/wait"
)

// Wire is one rank's channels to and from all ranks of its group, itself included.
// Its methods are called one at a time, except that Prepare, Sleep and Wake may run beside the others.
type Wire interface {
	Settings() Settings
	// CheckRoute says why no frame can pass between this rank and another, or is nil.
	CheckRoute(rank int) error

	// Prepare says that a frame will be put in about the time of a cache miss.
	Prepare(to int)
	// Buffer returns room for a frame's payload, of at most Settings.Chunk.
	Buffer(to, bytes int) (Buffer, error)
	// Put sends a frame, and wakes its receiver. It never waits, and takes over the buffer, if there is one.
	// It fails if peers may have heard that this rank has gone before they could see the frame.
	Put(to int, f *Frame, b Buffer) error
	// Peek reports whether there is something to Take from a rank: its next frame, which it copies, or an error.
	Peek(from int, f *Frame) bool
	// Take removes the frame that Peek has just given, and returns the buffer that holds its payload, unless that is inline.
	Take(from int, f *Frame) (Buffer, error)
	// Release gives up a buffer from Buffer or Take.
	Release(from int, b Buffer)
	// Senders lists at least the ranks that have frames for this one.
	Senders() []int

	// Gone says why a rank will put no more frames, or is nil. Peek then has all that it did put.
	Gone(rank int) error
	// Alerts changes whenever a rank has gone, and may for other news. It is zero until then.
	Alerts() uint64

	// Listen says whether frames, alerts and Wake are to end a Sleep. It is turned on before the last look for them.
	Listen(on bool)
	// Mute says whether frames are left out of that. It is turned off before a look for them.
	Mute(on bool)
	// Sleep and Wake are [wait.Transport]'s.
	Sleep(ctx context.Context, slept, most time.Duration)
	Wake()

	// Close follows every other call but Prepare and Wake, and precedes the transport's own.
	Close()
}

// LongestPoll is the longest Sleep of a Wire that polls another, for frames that wake nobody. Such sleeps end on time.
const LongestPoll = 25 * time.Millisecond

// Settings fit a Mailbox to its Wire. Sizes are in bytes.
type Settings struct {
	Chunk   int // the longest payload of a frame
	Stream  int // a longer message is copied out with streaming stores
	Budget  int
	Timeout time.Duration // until the Comm is given another
	Policy  wait.Policy
}

// Budget is what a rank may have undelivered without waiting. A message counts its length and Overhead.
const (
	Budget   = 32 << 20
	Overhead = 64
)

// Buffer holds a frame's payload. The zero value is none.
type Buffer struct {
	Ptr unsafe.Pointer
	ID  uint64 // the Wire's own
}

// InlineBytes is the longest payload that needs no Buffer.
const InlineBytes = 32

// Frame fills one cache line, whose first word is never zero.
type Frame struct {
	Kind   Kind
	Flags  Flags
	_      uint16
	Bytes  uint32 // of the payload
	Tag    int32
	Type   uint32 // First: an index into the types that its sender has defined for this receiver. Define: a kernel.Type
	Count  int64  // First: the elements of the message. Credit: bytes. Grant: the bytes that may be sent in all
	ID     uint64 // of a message, among its sender's
	Inline [InlineBytes]byte
}

// FrameBytes is the size of a Frame.
const FrameBytes = 64

var _ [0]byte = [unsafe.Sizeof(Frame{}) - FrameBytes]byte{}

// Kind says what a frame is for. The values cross between processes.
type Kind uint8

// The kinds. The payload of Define is the label of an element type, if it has one.
const (
	First Kind = iota + 1
	More
	Define
	Credit
	Grant
)

// Flags qualify First and More.
type Flags uint8

const (
	last      Flags = 1 << iota
	announced       // the rest waits for room in the budget, or for a Grant
)

// Buffered reports whether the payload is in a Buffer.
func (f *Frame) Buffered() bool { return f.Bytes > InlineBytes }

// Payload returns where a frame's payload is.
func (f *Frame) Payload(b Buffer) unsafe.Pointer {
	if f.Buffered() {
		return b.Ptr
	}
	return unsafe.Pointer(&f.Inline)
}
